package apps;

import common.Logs;
import common.Run;
import common.Table;
import metrics.Registries;

/** Runs the groups that use Kafka 4's Java client. No commit or fetch setting is changed. */
public final class Main {
    private Main() {}

    public static void main(String[] args) throws Exception {
        Registries.serve(Run.variable("FLEET_APPS_METRICS_PORT"));
        ConnectSinks.startWorker();
        for (Table.Group group : Table.groups()) {
            switch (group.kind()) {
                case "spring-record", "spring-two", "spring-retry", "spring-batch", "bulk",
                        "bulk-observed", "spring-batch-observed" ->
                        Run.start(group, () -> SpringListeners.start(group));
                case "streams-alo", "streams-eos", "streams-repart", "streams-proto" ->
                        Run.start(group, () -> StreamsApplications.start(group));
                case "connect" -> Run.start(group, () -> ConnectSinks.start(group));
                case "plain", "share" -> PollLoops.start(group);
                default -> { } // Another program runs it.
            }
        }
        Logs.keep("apps");
    }
}
