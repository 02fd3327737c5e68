import java.util.*;
import java.util.regex.Pattern;

/** One window's network of cranes and vehicles, and its measures, as benchmarks/complexity/reference.py has them. */
final class Network {
    record Measures(int nodes, double degree, double clustering, int communities) {}

    private static final int COMMUNITY_TASKS = 9;
    private static final Pattern DIGITS = Pattern.compile("[0-9]+");
    private static final Map<String, String> SORT_KEYS = new HashMap<>();

    private final Map<String, Map<String, Double>> links = new HashMap<>();
    private final Map<String, Double> lifts = new HashMap<>();

    /** The moves come in order. */
    Network(List<Peer.Lift> moves, boolean isQuay) {
        var lastServed = new HashMap<String, String>();
        var blocks = new HashMap<String, Set<String>>();
        for (var move : moves) {
            var crane = isQuay ? move.quayCrane() : move.yardCrane();
            if (crane == null) continue;
            double share = move.twin() ? 0.5 : 1;
            lifts.merge(crane, share, Double::sum);
            linksOf(crane);
            if (move.vehicle() != null) {
                link(crane, move.vehicle(), share);
                var before = lastServed.put(crane, move.vehicle());
                if (before != null) link(before, move.vehicle(), 1);
            }
            if (!isQuay && move.block() != null) blocks.computeIfAbsent(move.block(), it -> new HashSet<>()).add(crane);
        }
        if (isQuay) {
            var cranes = lifts.keySet().stream().sorted(Comparator.comparing(Network::sortKey)).toList();
            for (int place = 1; place < cranes.size(); place++) link(cranes.get(place - 1), cranes.get(place), 1);
        }
        for (var cranes : blocks.values())
            for (var one : cranes)
                for (var other : cranes)
                    if (one.compareTo(other) < 0 && !linksOf(one).containsKey(other)) link(one, other, 1);
    }

    /** Clustering is Barrat's weighted coefficient. */
    Measures measures() {
        double degrees = 0, clustering = 0;
        for (var own : links.values()) {
            double strength = 0, closed = 0;
            for (var link : own.entrySet()) {
                double weight = Math.ceil(link.getValue());
                strength += weight;
                var theirs = links.get(link.getKey());
                for (var other : own.keySet()) if (theirs.containsKey(other)) closed += weight;
            }
            degrees += own.size();
            if (own.size() > 1) clustering += closed / (strength * (own.size() - 1));
        }
        int communities = (int) lifts.values().stream().filter(count -> Math.ceil(count) >= COMMUNITY_TASKS).count();
        int count = Math.max(1, links.size());
        return new Measures(links.size(), degrees / count, clustering / count, communities);
    }

    private Map<String, Double> linksOf(String node) {
        return links.computeIfAbsent(node, it -> new HashMap<>());
    }

    private void link(String one, String other, double interactions) {
        if (one.equals(other)) return;
        linksOf(one).merge(other, interactions, Double::sum);
        linksOf(other).merge(one, interactions, Double::sum);
    }

    /** QC2 comes before QC10. */
    private static String sortKey(String crane) {
        return SORT_KEYS.computeIfAbsent(crane, it -> DIGITS.matcher(it).replaceAll(run -> "%20s".formatted(run.group())));
    }
}
