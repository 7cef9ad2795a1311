import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Members with default settings, which print each key and value, and leave when standard input ends.
 * Arguments: brokers, group, members, topic.
 */
public final class DefaultConsumers {
  private DefaultConsumers() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0], "group.id", arguments[1]);
    AtomicBoolean stopped = new AtomicBoolean();
    List<Thread> members = new ArrayList<>();
    for (int count = Integer.parseInt(arguments[2]); count > 0; count--) {
      members.add(new Thread(() -> read(settings, arguments[3], stopped)));
    }
    members.forEach(Thread::start);
    System.in.readAllBytes();
    stopped.set(true);
    for (Thread member : members) {
      member.join();
    }
  }

  private static void read(Map<String, Object> settings, String topic, AtomicBoolean stopped) {
    try (KafkaConsumer<String, String> consumer =
        new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      while (!stopped.get()) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(200))) {
          System.out.println(record.key() + " " + record.value());
        }
      }
    }
  }
}
