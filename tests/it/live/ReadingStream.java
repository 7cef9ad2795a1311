import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;

/** A Streams application on the streams protocol. Arguments: brokers, topic and group, state folder. */
public final class ReadingStream {
  private ReadingStream() {}

  public static void main(String[] arguments) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", arguments[1]);
    settings.put("state.dir", arguments[2]);
    settings.put("group.protocol", "streams");
    settings.put("commit.interval.ms", "500");
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(arguments[1], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .foreach((key, value) -> {});
    new KafkaStreams(builder.build(), settings).start();
  }
}
