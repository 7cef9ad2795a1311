package apps;

import common.Run;
import common.Table.Group;
import common.Table.Topic;
import common.Work;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import java.util.Map;
import metrics.Registries;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.core.MicrometerConsumerListener;
import org.springframework.kafka.support.KafkaUtils;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** Spring Kafka listeners. Each group has an application context of its own. */
public final class SpringListeners {
    /** What a bulk sink spends on each batch, however small. */
    private static final double BULK_BATCH_MILLIS = 200;

    /** The share of messages that fail at their first attempt, in a group that retries. */
    private static final double FAILING_SHARE = 0.1;

    private SpringListeners() {}

    static AutoCloseable start(Group group) {
        Map<String, Object> properties = Map.of(
                "group", group.name(),
                "members", String.valueOf(group.members()),
                "topics", String.join(",", group.topics().stream().map(Topic::name).toList()));
        var context = new AnnotationConfigApplicationContext();
        context.getEnvironment().getPropertySources()
                .addFirst(new MapPropertySource("fleet", properties));
        MeterRegistry registry = Registries.of(group.name());
        context.registerBean(MeterRegistry.class, () -> registry,
                bean -> bean.setDestroyMethodName(""));
        context.registerBean(Group.class, () -> group);
        context.register(Beans.class);
        switch (group.kind()) {
            case "spring-batch", "spring-batch-observed", "bulk", "bulk-observed" ->
                    context.registerBean(BatchListener.class, () -> new BatchListener(group));
            case "spring-retry" ->
                    context.registerBean(RetryListener.class, () -> new RetryListener(group));
            default -> context.registerBean(RecordListener.class, () -> new RecordListener(group));
        }
        context.refresh();
        return context;
    }

    @Configuration(proxyBeanMethods = false)
    @EnableKafka
    public static class Beans {
        /** Exports what Spring Boot does. Observation is off by default. */
        @Bean
        ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(
                Group group, MeterRegistry registry) {
            var consumers =
                    new DefaultKafkaConsumerFactory<String, String>(PollLoops.requiredSettings());
            consumers.addListener(new MicrometerConsumerListener<>(registry));
            var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
            factory.setConsumerFactory(consumers);
            var container = factory.getContainerProperties();
            container.setObservationEnabled(
                    group.topics().size() > 1 || group.kind().endsWith("-observed"));
            container.setRecordObservationsInBatch(group.kind().equals("spring-batch-observed"));
            return factory;
        }

        @Bean
        ObservationRegistry observations(MeterRegistry registry) {
            ObservationRegistry observations = ObservationRegistry.create();
            observations.observationConfig()
                    .observationHandler(DefaultMeterObservationHandler.builder(registry).build());
            return observations;
        }

        @Bean
        KafkaTemplate<String, String> kafkaTemplate() {
            return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(Map.of(
                    "bootstrap.servers", Run.BOOTSTRAP,
                    "key.serializer", StringSerializer.class,
                    "value.serializer", StringSerializer.class)));
        }

        @Bean
        ThreadPoolTaskScheduler scheduler() {
            return new ThreadPoolTaskScheduler();
        }
    }

    public record RecordListener(Group group) {
        @KafkaListener(
                groupId = "${group}", topics = "#{'${topics}'.split(',')}",
                concurrency = "${members}")
        public void on(ConsumerRecord<String, String> record) {
            for (Topic topic : group.topics()) {
                if (topic.name().equals(record.topic())) {
                    Work.message(group.name(), topic.name(), topic.costMillis());
                }
            }
        }
    }

    public record BatchListener(Group group) {
        @KafkaListener(
                groupId = "${group}", topics = "${topics}", concurrency = "${members}",
                batch = "true")
        public void on(List<ConsumerRecord<String, String>> batch) {
            Topic topic = group.topic();
            if (group.kind().startsWith("bulk")) {
                double millis = BULK_BATCH_MILLIS + topic.costMillis() * batch.size();
                Work.batch(group.name(), topic.name(), batch.size(), millis);
            } else {
                batch.forEach(
                        record -> Work.message(group.name(), record.topic(), topic.costMillis()));
            }
        }
    }

    /** Spring calls it for the retry topic too, in a group that it names itself. */
    public record RetryListener(Group group) {
        @RetryableTopic(
                attempts = "2", backOff = @BackOff(delay = 30_000), autoCreateTopics = "false",
                kafkaTemplate = "kafkaTemplate")
        @KafkaListener(groupId = "${group}", topics = "${topics}", concurrency = "${members}")
        public void on(ConsumerRecord<String, String> record) {
            Topic topic = group.topic();
            Work.message(KafkaUtils.getConsumerGroupId(), record.topic(), topic.costMillis());
            if (record.topic().equals(topic.name()) && Math.random() < FAILING_SHARE) {
                throw new IllegalStateException("try later");
            }
        }
    }
}
