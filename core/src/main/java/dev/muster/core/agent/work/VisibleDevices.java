package dev.muster.core.agent.work;

import dev.muster.api.Resource;
import dev.muster.api.spi.StepContext;
import dev.muster.core.shared.protocol.Gpus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Tells a task which of its node's GPUs are its own. */
final class VisibleDevices {
  private static final String VARIABLE = "CUDA_VISIBLE_DEVICES";

  private VisibleDevices() {}

  /** On a node with GPUs, a task that has none gets an empty list, which hides them all. */
  static Map<String, String> addTo(
      Map<String, String> environment, StepContext step, int localRank) {
    List<Resource> offered = step.job().node().resources();
    if (offered.isEmpty() || offered.stream().noneMatch(Gpus::isGpu)) {
      return environment;
    }
    List<Integer> gpus = step.gpus();
    if (step.spec().resourcesPerTask().stream().anyMatch(Gpus::isGpu)) {
      int each = gpus.size() / step.ranks().size();
      gpus = gpus.subList(localRank * each, (localRank + 1) * each);
    }
    Map<String, String> all = new LinkedHashMap<>(environment);
    all.put(VARIABLE, gpus.stream().map(String::valueOf).collect(Collectors.joining(",")));
    return all;
  }
}
