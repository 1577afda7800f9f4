package dev.muster.api;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Tells a list of waits without saying the same of one node or step after another. */
final class WaitSentences {
  private static final int FEWEST_TO_MERGE = 3;
  private static final int STEPS_NAMED = 5;

  private record Likeness(Wait.Kind kind, Optional<JobId> job, String detail, String outcome) {}

  private WaitSentences() {}

  static List<String> of(List<Wait> waits) {
    Map<Likeness, List<Wait>> groups = new LinkedHashMap<>();
    for (Wait wait : waits) {
      String outcome =
          wait.node().map(node -> wait.outcome().replace(node, "")).orElse(wait.outcome());
      groups
          .computeIfAbsent(
              new Likeness(wait.kind(), wait.job(), wait.detail(), outcome),
              likeness -> new ArrayList<>())
          .add(wait);
    }
    List<String> sentences = new ArrayList<>();
    for (List<Wait> group : groups.values()) {
      if (group.size() < FEWEST_TO_MERGE) {
        group.forEach(wait -> sentences.add(wait.toString()));
      } else {
        sentences.add(group.get(0) + " " + others(group.get(0), group.subList(1, group.size())));
      }
    }
    return sentences;
  }

  private static String others(Wait first, List<Wait> others) {
    List<String> names = new ArrayList<>();
    if (others.stream().anyMatch(wait -> !wait.step().equals(first.step()))) {
      List<StepId> steps = others.stream().flatMap(w -> w.step().stream()).distinct().toList();
      names.add(
          (steps.size() == 1 ? "step " : "steps ")
              + steps.stream()
                  .limit(STEPS_NAMED)
                  .map(StepId::toString)
                  .collect(Collectors.joining(", "))
              + (steps.size() > STEPS_NAMED ? " and others" : ""));
    }
    if (others.stream().anyMatch(wait -> !wait.node().equals(first.node()))) {
      List<String> nodes = others.stream().flatMap(w -> w.node().stream()).distinct().toList();
      names.add(HostList.of(nodes).toString());
    }
    return others.size()
        + " more wait in the same way"
        + (names.isEmpty() ? "." : ": " + String.join(" on ", names) + ".");
  }
}
