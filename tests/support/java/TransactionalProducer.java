import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Kafka's own producer, driven by lines of input. Its arguments are the brokers and a transactional id.
 * "TOPIC tab KEY tab VALUE" adds a record; "commit" or "abort" sends those in a transaction, and is echoed when done.
 */
public class TransactionalProducer {
    public static void main(String[] arguments) throws Exception {
        Map<String, Object> options =
            Map.of("bootstrap.servers", arguments[0], "transactional.id", arguments[1], "max.block.ms", 300_000);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        List<ProducerRecord<String, String>> records = new ArrayList<>();
        try (var producer = new KafkaProducer<>(options, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            for (String line; (line = input.readLine()) != null; ) {
                String[] parts = line.split("\t", 3);
                if (parts.length == 3) {
                    records.add(new ProducerRecord<>(parts[0], parts[1], parts[2]));
                    continue;
                }
                producer.beginTransaction();
                records.forEach(producer::send);
                records.clear();
                producer.flush();
                if (line.equals("commit")) {
                    producer.commitTransaction();
                } else {
                    producer.abortTransaction();
                }
                System.out.println(line);
            }
        }
    }
}
