package common;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;

/** The run's table of groups. The command that starts a run has checked it. */
public final class Table {
    /** {@code costMillis} is the mean time that one worker spends on a message. */
    public record Topic(String name, double costMillis) {}

    public record Group(
            String name, String kind, int members, boolean restarts, List<Topic> topics) {
        /** The first topic, which for most kinds is the only one. */
        public Topic topic() {
            return topics.get(0);
        }
    }

    private Table() {}

    public static List<Group> groups() throws IOException {
        return Files.readAllLines(Run.FOLDER.resolve("fleet.tsv")).stream()
                .filter(line -> !line.startsWith("#"))
                .map(Table::group)
                .toList();
    }

    private static Group group(String line) {
        String[] cells = line.split("\t");
        List<Topic> topics = Arrays.stream(cells[6].split(";")).map(Table::topic).toList();
        return new Group(
                cells[0], cells[1], Integer.parseInt(cells[2]), cells[4].equals("1"), topics);
    }

    /** Reads {@code name:partitions:rate:ms}. */
    private static Topic topic(String text) {
        String[] parts = text.split(":");
        return new Topic(parts[0], Double.parseDouble(parts[3]));
    }
}
