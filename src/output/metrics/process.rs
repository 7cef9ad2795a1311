//! The standard `process_` metrics, which only Linux supplies.

use std::io::{self, Write};

#[cfg(target_os = "linux")]
pub fn write(mut output: &mut dyn Write) -> io::Result<()> {
    use std::sync::LazyLock;

    use prometheus::core::Collector;
    use prometheus::process_collector::ProcessCollector;
    use prometheus::{Encoder, TextEncoder};

    static COLLECTOR: LazyLock<ProcessCollector> = LazyLock::new(ProcessCollector::for_self);

    let mut families = COLLECTOR.collect();
    // The collector counts whole seconds, and partwise may take an hour to use one.
    if let Some(seconds) = cpu_seconds()
        && let Some(cpu) =
            families.iter_mut().find(|family| family.name() == "process_cpu_seconds_total")
    {
        let mut counter = prometheus::proto::Counter::default();
        counter.set_value(seconds);
        cpu.mut_metric().iter_mut().for_each(|metric| metric.set_counter(counter.clone()));
    }
    TextEncoder::new().encode(&families, &mut output).map_err(io::Error::other)
}

#[cfg(target_os = "linux")]
fn cpu_seconds() -> Option<f64> {
    let stat = procfs::process::Process::myself().ok()?.stat().ok()?;
    Some((stat.utime + stat.stime) as f64 / procfs::ticks_per_second() as f64)
}

#[cfg(not(target_os = "linux"))]
pub fn write(_output: &mut dyn Write) -> io::Result<()> {
    Ok(())
}
