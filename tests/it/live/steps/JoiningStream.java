import java.io.IOException;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers;

/**
 * Joins a stream with a table, prints the key and value of each record that finds its row, and closes
 * when standard input ends. Arguments: brokers, group, threads, stream, table, state folder, protocol,
 * milliseconds for a record.
 */
public final class JoiningStream {
  private JoiningStream() {}

  public static void main(String[] arguments) throws IOException {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", arguments[1]);
    settings.put("num.stream.threads", arguments[2]);
    settings.put("state.dir", arguments[5]);
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.put("dsl.store.suppliers.class", InMemoryDslStoreSuppliers.class);
    settings.put("commit.interval.ms", "1000");
    if (arguments[6].equals("streams")) {
      settings.put("group.protocol", "streams");
    } else {
      // On the classic protocol, a member that closes stays in its group until its session ends.
      settings.put("session.timeout.ms", "10000");
    }
    long work = TimeUnit.MILLISECONDS.toNanos(Long.parseLong(arguments[7]));
    StreamsBuilder builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(settings)));
    KTable<String, String> table = builder.table(arguments[4]);
    builder
        .<String, String>stream(arguments[3])
        .join(table, (value, row) -> value)
        .peek((key, value) -> LockSupport.parkNanos(work))
        .foreach((key, value) -> System.out.println(key + " " + value));
    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      System.in.readAllBytes();
    }
  }
}
