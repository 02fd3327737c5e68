import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Imitates a managed service's limits, for the topics whose names ask for them. */
public class ManagedTopicPolicy implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata request) {
        Map<String, String> configs = request.configs();
        if (request.topic().contains("serverless")) {
            if (Integer.parseInt(configs.getOrDefault("max.message.bytes", "0")) > 8 << 20) {
                throw new PolicyViolationException("max.message.bytes is over 8 MiB");
            }
            if (configs.containsKey("min.insync.replicas")) {
                throw new PolicyViolationException("min.insync.replicas cannot be set");
            }
        }
        if (request.topic().contains("quota")) {
            throw new PolicyViolationException("The partition quota is used up");
        }
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
