package dev.muster.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Redirect;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.ProcessInfo;
import dev.muster.api.spi.StepContext;
import dev.muster.spi.proctrack.Container;
import dev.muster.spi.proctrack.ProcessTracker;
import dev.muster.spi.proctrack.RecoverRequest;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.StartRequest;
import dev.muster.spi.proctrack.TaskListener;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Plays the agent for one container: makes the request, and ends the step in the agent's order. */
final class TrackedStep implements StartRequest {
  static final String EMPTY_MEANS_EMPTY =
      "Call exitedAndEmpty() only if nothing is left: the agent then kills nothing, and gives the"
          + " CPUs to another job. If in doubt, call exited().";

  private record OneTask(
      int rank, Map<String, String> environment, Redirect input, Redirect output, Redirect error)
      implements Task {}

  private record Recovery(StepContext step, Optional<String> handle, TaskListener listener)
      implements RecoverRequest {}

  final TaskReports reports;
  private final Contract contract;
  private final StepContext step;
  private final List<Task> tasks = new ArrayList<>();
  private @Nullable Container container;
  private volatile boolean needsCleaning;

  TrackedStep(Contract contract, StepContext step) {
    this.contract = contract;
    this.step = step;
    StepSpec spec = step.spec();
    for (int rank : step.ranks()) {
      Map<String, String> variables = new HashMap<>(spec.environment());
      variables.put("SAMPLE", variableOf(rank));
      Redirect error = spec.error().orElse(spec.output());
      tasks.add(new OneTask(rank, Map.copyOf(variables), spec.input(), spec.output(), error));
    }
    reports = new TaskReports(tasks);
  }

  static String variableOf(int rank) {
    return "task " + rank + "'s  \"own\" $value";
  }

  @Override
  public StepContext step() {
    return step;
  }

  @Override
  public List<Task> tasks() {
    return List.copyOf(tasks);
  }

  @Override
  public TaskListener listener() {
    return reports;
  }

  Container container() {
    return requireNonNull(container);
  }

  TrackedStep startOn(ProcessTracker tracker) {
    return started(tryToStartOn(tracker));
  }

  /** Skips the check if the tracker says, as it may, that it cannot do what the job asks. */
  TrackedStep startUnlessRefusedBy(ProcessTracker tracker) {
    Answer<Container> answer = tryToStartOn(tracker);
    assumeFalse(
        answer.failure() instanceof StartException refusal && !refusal.isNodeFault(),
        "the tracker refuses this: " + answer.failure());
    return started(answer);
  }

  Answer<Container> tryToStartOn(ProcessTracker tracker) {
    return starting().attemptStage("start()", () -> tracker.start(this));
  }

  TrackedStep started(Answer<Container> answer) {
    hold(starting().valueOf("start()", answer));
    return this;
  }

  private Rule starting() {
    return contract.rule(
        "Complete it with the container once the tasks have started, not when they end. A tracker"
            + " runs many steps at once, and the same step for each node and attempt.");
  }

  /** Whether the tracker found the container. */
  boolean recoverOn(ProcessTracker tracker, Optional<String> handle) {
    Optional<Container> found =
        contract
            .rule("A failure drains the node. If nothing of the step is left, answer with empty.")
            .get("recover()", () -> tracker.recover(new Recovery(step, handle, reports)));
    found.ifPresent(this::hold);
    return found.isPresent();
  }

  boolean neverStartedOn(ProcessTracker tracker, Optional<String> handle) {
    return contract
        .rule("It is called on the agent's loop.")
        .call("neverStarted()", () -> tracker.neverStarted(new Recovery(step, handle, reports)));
  }

  String handle() {
    return contract
        .rule("An agent with a store asks every container for its handle, on its loop.")
        .call("handle()", container()::handle);
  }

  /** Another agent has taken the container over. */
  void forget() {
    needsCleaning = false;
  }

  void signal(Signal signal) {
    contract
        .rule("Complete it once the signal is sent. It must do no harm if the tasks have ended.")
        .await("signal(" + signal + ")", () -> container().signal(signal));
  }

  List<ProcessInfo> inspect() {
    return contract
        .rule("Answer with a list, which is empty if nothing runs.")
        .get("inspect()", container()::inspect);
  }

  void awaitExits(String advice) {
    await(advice, reports::allExited, "exited() did not come for every task");
  }

  void awaitFirstOutput() {
    await(
        "Pass output on as it comes, not when the task ends.",
        reports::allHaveWritten,
        "output() did not come for every task");
  }

  void awaitEmpty() {
    contract
        .rule(
            "It must complete once SIGKILL has ended everything, also if the container was empty"
                + " before or output is unread. Otherwise the step is declared unkillable.")
        .await("awaitEmpty()", container()::awaitEmpty);
  }

  /** Waits for the tasks to end by themselves, and then cleans up as the agent would. */
  TrackedStep finish() {
    awaitExits("Report the end of each task, or its job never ends.");
    if (!reports.saidEmpty()) {
      return kill();
    }
    List<ProcessInfo> left = inspect();
    contract
        .rule(EMPTY_MEANS_EMPTY)
        .require(left.isEmpty(), "After exitedAndEmpty(), inspect() shows " + left);
    return destroy();
  }

  TrackedStep kill() {
    signal(Signal.KILL);
    awaitEmpty();
    awaitExits("Report the end of a task that was killed too.");
    return destroy();
  }

  private TrackedStep destroy() {
    await(
        "Report the end of each task's STDOUT and STDERR if it is a stream, even with no output.",
        reports::allOutputEnded,
        "outputEnded() did not come for every stream");
    needsCleaning = false;
    contract.rule("An empty container must be freed.").await("destroy()", container()::destroy);
    reports.verify();
    return this;
  }

  void expectOutput(Channel channel, IntFunction<String> byRank, String advice) {
    for (int rank : step.ranks()) {
      String text = new String(reports.bytes(rank, channel), UTF_8);
      String expected = byRank.apply(rank);
      contract
          .rule(advice)
          .require(
              text.equals(expected),
              "The %s of task %d is \"%s\", not \"%s\""
                  .formatted(channel, rank, text, expected)
                  .replace("\n", "\\n"));
    }
  }

  void expectExits(Predicate<ExitStatus> expected, String advice) {
    for (ExitStatus status : reports.exits()) {
      contract.rule(advice).require(expected.test(status), "A task was reported with " + status);
    }
  }

  /** An offence says more than the timeout that follows from it. */
  private void await(String advice, BooleanSupplier condition, String finding) {
    contract
        .rule(advice)
        .eventually(
            () -> {
              reports.verify();
              return condition.getAsBoolean();
            },
            finding);
  }

  private void hold(Container started) {
    container = started;
    needsCleaning = true;
    contract.closeAfterCheck(this::cleanUpAfterAFailure);
  }

  private void cleanUpAfterAFailure() {
    if (needsCleaning) {
      Rule rule = contract.rule("The contract could not clean up, and its tasks may still run.");
      rule.attemptStage("signal(SIGKILL)", () -> container().signal(Signal.KILL));
      rule.attemptStage("awaitEmpty()", container()::awaitEmpty);
      rule.attemptStage("destroy()", container()::destroy);
    }
  }
}
