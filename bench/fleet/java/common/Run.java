package common;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Callable;

/** The run that this JVM is part of: its folder, its broker and its deploy. */
public final class Run {
    public static final Path FOLDER = Path.of(variable("FLEET_RUN"));
    public static final String BOOTSTRAP = variable("FLEET_BOOTSTRAP");

    private static final long DOWNTIME_MILLIS = 40_000;

    private Run() {}

    public static String variable(String name) {
        return Objects.requireNonNull(System.getenv(name), name + " is not set");
    }

    /** Starts an application. If its group restarts, it is stopped for a while at the deploy. */
    public static void start(Table.Group group, Callable<AutoCloseable> starter) throws Exception {
        AutoCloseable application = starter.call();
        if (group.restarts()) {
            new Thread(() -> restartAtDeploy(group, application, starter)).start();
        }
    }

    private static void restartAtDeploy(
            Table.Group group, AutoCloseable application, Callable<AutoCloseable> starter) {
        try {
            while (!Files.exists(FOLDER.resolve("deploy"))) {
                Thread.sleep(500);
            }
            application.close();
            Thread.sleep(DOWNTIME_MILLIS);
            starter.call();
            String line = group.name() + "\t" + System.currentTimeMillis() / 1000 + "\n";
            Files.writeString(FOLDER.resolve("back"), line, CREATE, APPEND);
        } catch (Exception error) {
            // A run in which a group stays away would be scored against a false truth.
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }
}
