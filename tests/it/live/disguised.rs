//! A real broker behind a proxy, which edits its replies to resemble those of another service or release.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use rdkafka::admin::{AdminOptions, NewTopic, TopicReplication};

use super::watch::{findings, including};
use crate::support::kafka::{Cluster, PATIENCE, block_on, eventually};
use crate::support::partwise::{Daemon, topic};
use crate::support::workload::{commit, produce};

const OFFSET_FETCH: u8 = 9;
const LIST_GROUPS: u8 = 16;
const API_VERSIONS: u8 = 18;

/// Changes a reply in place, given the key of its request.
type Edit = fn(u8, &mut [u8]);

/// Returns the proxy's address, which the broker then seems to advertise.
fn disguise(cluster: &Cluster, edit: Edit) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (broker, proxy) = (cluster.bootstrap(), listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(broker) = TcpStream::connect(&broker) else { continue };
            thread::spawn(move || relay(client, broker, edit));
        }
    });
    proxy.to_string()
}

fn relay(mut client: TcpStream, mut broker: TcpStream, edit: Edit) -> io::Result<()> {
    let advertised = |port: u16| [&b"127.0.0.1\0\0"[..], &port.to_be_bytes()].concat();
    let real = advertised(broker.peer_addr()?.port());
    let ours = advertised(client.local_addr()?.port());
    let (keys, asked) = mpsc::channel();
    let (mut from, mut to) = (client.try_clone()?, broker.try_clone()?);
    thread::spawn(move || {
        while let Ok(request) = frame(&mut from) {
            _ = keys.send(request[5]);
            _ = to.write_all(&request);
        }
        to.shutdown(Shutdown::Both)
    });
    for key in asked {
        let mut reply = frame(&mut broker)?;
        overwrite(&mut reply, &real, &ours);
        edit(key, &mut reply);
        client.write_all(&reply)?;
    }
    Ok(())
}

/// With its length in front.
fn frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = length.to_vec();
    frame.resize(4 + u32::from_be_bytes(length) as usize, 0);
    stream.read_exact(&mut frame[4..])?;
    Ok(frame)
}

/// Writes `new` wherever `old` starts.
fn overwrite(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(old) {
            bytes[at..at + new.len()].copy_from_slice(new);
        }
    }
}

fn config(name: &str, more: &str) -> String {
    format!("{more}\n[advice]\ninterval = '1s'\n[sampling]\ninterval = '1s'\n{}", including(name))
}

#[test]
fn on_event_hubs_a_group_that_leaves_the_listing_is_followed_until_its_offsets_go() {
    static HIDDEN: AtomicBool = AtomicBool::new(false);
    let (cluster, name) = (Cluster::shared(), "unlisted");
    cluster.create_topic(name, 1, 1);
    produce(cluster, name, 0, 9, None);
    commit(cluster, name, name, &[(0, 2)]);
    let address = disguise(cluster, |key, reply| {
        if key == LIST_GROUPS && HIDDEN.load(Ordering::SeqCst) {
            overwrite(reply, b"unlisted", b"excluded");
        }
    });
    let hubs = Daemon::run(&address, &config(name, "kafka.service = 'event_hubs'"));
    let plain = Daemon::run(&address, &config(name, ""));
    let await_lag = |daemon: &Daemon, lag: Option<u64>| {
        daemon.wait_for(&format!("a lag of {lag:?}"), PATIENCE, |review| {
            let topic = topic(review, name);
            topic.is_object() && topic["groups"][0]["lag"].as_u64() == lag
        });
    };
    await_lag(&hubs, Some(7));
    await_lag(&plain, Some(7));

    HIDDEN.store(true, Ordering::SeqCst);
    await_lag(&plain, None);
    commit(cluster, name, name, &[(0, 5)]);
    await_lag(&hubs, Some(4));

    block_on(cluster.admin().delete_groups(&[name], &AdminOptions::new())).unwrap();
    await_lag(&hubs, None);
}

#[test]
fn an_old_broker_tells_its_sizes_and_asks_for_more_replicas_than_a_topic_has() {
    let (cluster, name) = (Cluster::shared(), "too-few-replicas");
    let single = NewTopic::new(name, 1, TopicReplication::Fixed(1));
    cluster.create_topics(&[single.set("min.insync.replicas", "2")]);
    produce(cluster, name, 0, 9, None);
    commit(cluster, name, name, &[(0, 2)]);
    let address = disguise(cluster, |key, reply| {
        if key == API_VERSIONS {
            // Kafka 2.8 has the versions up to 7.
            for oldest in [0, 1] {
                let offer = [0, OFFSET_FETCH, 0, oldest, 0, 7];
                overwrite(&mut reply[8..], &offer[..5], &offer);
            }
        }
    });
    let old = Daemon::run(&address, &config(name, ""));
    old.wait_for("its lag, its size and the refused writes", PATIENCE, |review| {
        topic(review, name)["groups"][0]["lag"] == 7
            && review["cluster"]["replicas"]["sizes"][name]["bytes"][0].as_u64() > Some(0)
            && findings(review, name).contains(&"too_few_replicas")
    });
    eventually("the route", || {
        old.metric("kafka_transport_brokers", &[("transport", "librdkafka")]).filter(|n| *n == 1.0)
    });

    let new = Daemon::run(&cluster.bootstrap(), &config(name, ""));
    let review = new.wait_for("the topic's settings", PATIENCE, |review| {
        topic(review, name)["config"]["min_in_sync"] == 2
    });
    assert!(!findings(&review, name).contains(&"too_few_replicas"), "{review}");
}
