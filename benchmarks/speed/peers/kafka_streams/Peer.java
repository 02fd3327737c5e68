import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.*;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.TimestampExtractor;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.*;

/** Moves to classed windows on Kafka Streams, in RocksDB with a changelog topic: by its DSL, or by its Processor API. */
public final class Peer {
    record Move(String id, String time, @JsonProperty("quay_crane") String quayCrane, String vehicle,
            @JsonProperty("yard_crane") String yardCrane, String block, boolean twin) {}

    /** What a window keeps of a move. As an array, it is stored without its fields' names. */
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    record Lift(long time, String id, String quayCrane, String vehicle, String yardCrane, String block, boolean twin) {}

    record Result(String site, String network, String time, int nodes, double degree, double clustering,
            int communities, @JsonProperty("class") String className) {}

    private static final Duration WINDOW = Duration.ofMinutes(20), GRACE = Duration.ofSeconds(1);
    // A store opens a database for each half of this. With the least retention, that would be most of its work.
    private static final Duration RETENTION = Duration.ofDays(7);
    private static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

    public static void main(String[] arguments) {
        String api = arguments[0], kafka = arguments[1], group = arguments[3], prefix = arguments[4], folder = arguments[5];
        var builder = new StreamsBuilder();
        TimestampExtractor made = (it, before) -> OffsetDateTime.parse(((Move) it.value()).time()).toInstant().toEpochMilli();
        KStream<String, Lift> lifts = builder
                .stream(prefix + "moves", Consumed.with(Serdes.String(), json(new TypeReference<Move>() {})).withTimestampExtractor(made))
                .processValues(Lifts::new);
        (api.equals("dsl") ? byDsl(lifts) : byProcessor(lifts, builder))
                .flatMap(Peer::classed)
                // With the time of their windows, results would be past the topic's retention.
                .<String, Result>process(() -> new ContextualProcessor<>() {
                    public void process(Record<String, Result> result) {
                        context().forward(result.withTimestamp(context().currentSystemTimeMs()));
                    }
                })
                .to(prefix + "complexity", Produced.with(Serdes.String(), json(new TypeReference<Result>() {})));
        var properties = new Properties();
        properties.put(StreamsConfig.APPLICATION_ID_CONFIG, group);
        properties.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, kafka);
        properties.put(StreamsConfig.STATE_DIR_CONFIG, folder);
        // As often as Quix Streams. With the default of 30 seconds, the timed span would end with a long idle wait.
        properties.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 5000);
        new KafkaStreams(builder.build(), properties).start();
    }

    /** The DSL reads and writes a window's whole list for each move. */
    static KStream<Windowed<String>, List<Lift>> byDsl(KStream<String, Lift> lifts) {
        var stored = Materialized.<String, List<Lift>, WindowStore<Bytes, byte[]>>as("windows");
        return lifts.groupByKey()
                .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
                .aggregate(ArrayList::new, (site, lift, all) -> {
                    all.add(lift);
                    return all;
                }, stored.withKeySerde(Serdes.String()).withValueSerde(json(new TypeReference<List<Lift>>() {})).withRetention(RETENTION))
                .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
                .toStream();
    }

    static KStream<Windowed<String>, List<Lift>> byProcessor(KStream<String, Lift> lifts, StreamsBuilder builder) {
        var store = Stores.persistentWindowStore("lifts", RETENTION, WINDOW, true);
        builder.addStateStore(Stores.windowStoreBuilder(store, Serdes.String(), json(new TypeReference<Lift>() {})));
        return lifts.process(Collector::new, "lifts");
    }

    static final class Lifts extends ContextualFixedKeyProcessor<String, Move, Lift> {
        public void process(FixedKeyRecord<String, Move> record) {
            var it = record.value();
            context().forward(record.withValue(
                    new Lift(record.timestamp(), it.id(), it.quayCrane(), it.vehicle(), it.yardCrane(), it.block(), it.twin())));
        }
    }

    /** Writes each move once, and reads it once, when a later move of its site closes its window. */
    static final class Collector extends ContextualProcessor<String, Lift, Windowed<String>, List<Lift>> {
        // By site. After a restart, the retained windows are published again.
        private final Map<String, Long> closedUntil = new HashMap<>();
        private WindowStore<String, Lift> store;

        public void init(ProcessorContext<Windowed<String>, List<Lift>> context) {
            super.init(context);
            store = context.getStateStore("lifts");
        }

        public void process(Record<String, Lift> record) {
            var site = record.key();
            long since = closedUntil.getOrDefault(site, 0L), until = startOf(record.timestamp() - GRACE.toMillis());
            if (record.timestamp() >= since) store.put(site, record.value(), startOf(record.timestamp()));
            if (until <= since) return;
            var closed = new TreeMap<Long, List<Lift>>();
            try (var stored = store.fetch(site, since, until - 1)) {
                stored.forEachRemaining(it -> closed.computeIfAbsent(it.key, start -> new ArrayList<>()).add(it.value));
            }
            closed.forEach((start, all) -> {
                var window = new Windowed<>(site, TimeWindows.ofSizeWithNoGrace(WINDOW).windowsFor(start).get(start));
                context().forward(record.withKey(window).withValue(all));
            });
            closedUntil.put(site, until);
        }

        private static long startOf(long time) {
            return time - time % WINDOW.toMillis();
        }
    }

    /** The limits are those of quaycast's provisional classes. */
    static List<KeyValue<String, Result>> classed(Windowed<String> window, List<Lift> lifts) {
        lifts.sort(Comparator.comparingLong(Lift::time).thenComparing(Lift::id));
        String site = window.key(), time = window.window().startTime().toString().replace("Z", "+00:00");
        var results = new ArrayList<KeyValue<String, Result>>();
        for (var network : List.of("quay", "yard")) {
            boolean isQuay = network.equals("quay");
            var found = new Network(lifts, isQuay).measures();
            int nodes = found.nodes();
            var name = nodes == 0 ? "idle" : nodes < (isQuay ? 30 : 40) ? "low" : nodes < (isQuay ? 60 : 75) ? "medium" : "high";
            results.add(KeyValue.pair(site,
                    new Result(site, network, time, nodes, found.degree(), found.clustering(), found.communities(), name)));
        }
        return results;
    }

    static <T> Serde<T> json(TypeReference<T> type) {
        var reader = JSON.readerFor(type);
        var writer = JSON.writerFor(type);
        return Serdes.serdeFrom((topic, value) -> {
            try {
                return value == null ? null : writer.writeValueAsBytes(value);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }, (topic, bytes) -> {
            try {
                return bytes == null ? null : reader.readValue(bytes);
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        });
    }
}
