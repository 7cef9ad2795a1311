package common;

import java.io.IOException;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoubleSupplier;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;

/** Logs the work that was really done, and what the clients' own metrics say of it. */
public final class Logs {
    public record Metric(String bean, String attribute) {}

    /** Metrics that JMX lacks. They are logged as if it had them. */
    public static final Map<Metric, DoubleSupplier> GAUGES = new ConcurrentHashMap<>();

    private static final Map<String, List<String>> ATTRIBUTES_BY_BEAN = Map.of(
            "kafka.consumer:type=consumer-metrics,*",
            List.of("poll-idle-ratio-avg", "time-between-poll-avg", "io-wait-ratio",
                    "io-wait-time-ns-total", "commit-sync-time-ns-total"),
            "kafka.consumer:type=consumer-share-metrics,*",
            List.of("poll-idle-ratio-avg", "time-between-poll-avg"),
            "kafka.consumer:type=consumer-fetch-manager-metrics,client-id=*",
            List.of("records-consumed-rate", "records-consumed-total", "records-lag-max",
                    "records-per-request-avg"),
            "kafka.consumer:type=consumer-coordinator-metrics,*",
            List.of("commit-rate", "commit-latency-avg", "assigned-partitions"),
            "kafka.streams:type=stream-thread-metrics,*",
            List.of("process-ratio", "poll-ratio", "commit-ratio", "process-latency-avg",
                    "process-rate", "blocked-time-ns-total", "commit-latency-avg", "commit-rate"),
            "kafka.connect:type=sink-task-metrics,*",
            List.of("put-batch-avg-time-ms", "sink-record-read-rate", "sink-record-send-rate"));

    private static final long TICK_MILLIS = 10_000;
    private static final int TICKS_BETWEEN_METRICS = 3;

    /** Two hours, after which a JVM that nobody stopped ends itself. */
    private static final int MOST_TICKS = 720;

    private Logs() {}

    /** Tells the run that this program's groups have started, and logs until the JVM ends. */
    public static void keep(String program) throws IOException, InterruptedException, JMException {
        try (PrintWriter truth = open("truth-" + program);
                PrintWriter metrics = open("metrics-" + program)) {
            Files.writeString(Run.FOLDER.resolve("ready-" + program), "");
            for (int tick = 0; tick < MOST_TICKS; tick++) {
                Thread.sleep(TICK_MILLIS - System.currentTimeMillis() % TICK_MILLIS);
                long now = System.currentTimeMillis();
                logWork(truth, now / 1e3);
                if (Math.round((double) now / TICK_MILLIS) % TICKS_BETWEEN_METRICS == 0) {
                    logMetrics(metrics, now / 1e3);
                }
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private static PrintWriter open(String name) throws IOException {
        return new PrintWriter(Run.FOLDER.resolve(name + ".jsonl").toFile());
    }

    private static void logWork(PrintWriter log, double now) {
        Work.METERS.forEach((reader, meter) -> log.printf(
                Locale.ROOT,
                "{\"time\":%.3f,\"group\":\"%s\",\"topic\":\"%s\",\"messages\":%d,\"busy\":%.4f}%n",
                now, reader.group(), reader.topic(), meter.messages().sum(),
                meter.nanos().sum() / 1e9));
        log.flush();
    }

    private static void logMetrics(PrintWriter log, double now) throws JMException {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        for (var wanted : ATTRIBUTES_BY_BEAN.entrySet()) {
            for (ObjectName bean : server.queryNames(new ObjectName(wanted.getKey()), null)) {
                if (bean.toString().contains("restore-consumer")) {
                    continue;
                }
                StringBuilder fields = new StringBuilder();
                for (String attribute : wanted.getValue()) {
                    fields.append(field(attribute, read(server, bean, attribute)));
                }
                logBean(log, now, bean.toString().replace("\"", ""), fields.toString());
            }
        }
        GAUGES.forEach((metric, gauge) ->
                logBean(log, now, metric.bean(), field(metric.attribute(), gauge.getAsDouble())));
        log.flush();
    }

    private static double read(MBeanServer server, ObjectName bean, String attribute) {
        try {
            return ((Number) server.getAttribute(bean, attribute)).doubleValue();
        } catch (JMException absent) {
            return Double.NaN;
        }
    }

    /** A further field of a JSON object, or nothing for a value that is unknown. */
    private static String field(String name, double value) {
        return Double.isFinite(value) ? ",\"" + name + "\":" + value : "";
    }

    private static void logBean(PrintWriter log, double now, String bean, String fields) {
        log.printf(Locale.ROOT, "{\"time\":%.3f,\"bean\":\"%s\"%s}%n", now, bean, fields);
    }
}
