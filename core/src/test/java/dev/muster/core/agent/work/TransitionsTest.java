package dev.muster.core.agent.work;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.ExitStatus;
import dev.muster.core.agent.work.RunStatus.Ending;
import dev.muster.core.agent.work.WorkTransitions.StepsLeft;
import dev.muster.core.shared.protocol.Change;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Order;
import dev.muster.core.shared.protocol.Severity;
import dev.muster.core.shared.state.State;
import dev.muster.core.shared.tree.Position;
import dev.muster.core.shared.tree.StepResult;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The decisions of the agent's machines that have several inputs. */
class TransitionsTest {
  private static final ClusterConfig CONFIG = ClusterConfig.builder().build();
  private static final Order.Terminate ORDER =
      new Order.Terminate(7, Optional.of(ExitStatus.exited(3)));

  @Test
  void aResultEndsTheAttemptOnlyIfNothingElseHasToHappen() {
    int status = Severity.of(ExitStatus.exited(3), false);
    var result =
        new WorkReports.Report(
            1, Position.direct(0), new StepResult(status, 0, 0, 0, 0), Optional.empty(), true);
    var job = new JobOutline(7, null, 0, null, null, false, Optional.empty());
    for (int inputs = 0; inputs < 16; inputs++) {
      WorkStatus state =
          (inputs & 1) == 0 ? new WorkStatus.Ready(0) : new WorkStatus.PrologFailed();
      var launch = new Order.Launch(job, null, null, null, 0, (inputs & 2) == 0);
      boolean alone = (inputs & 4) == 0;
      boolean hasEpilog = (inputs & 8) != 0;

      assertThat(WorkTransitions.stepEnded(state, launch, result, alone, hasEpilog).next())
          .isEqualTo(inputs == 0 ? new WorkStatus.Terminating(ORDER, 0, false) : state);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "NONE, 0, false, InEpilog",
    "NONE, 0, true, InEpilog",
    "NONE, 1, false, Terminating",
    "NONE, 1, true, Terminating",
    "ONLY_UNKILLABLE, 0, false, Terminating",
    "ONLY_UNKILLABLE, 0, true, stuck",
    "ONLY_UNKILLABLE, 1, false, Terminating",
    "ONLY_UNKILLABLE, 1, true, stuck",
    "SOME, 0, false, Terminating",
    "SOME, 0, true, Terminating",
    "SOME, 1, false, Terminating",
    "SOME, 1, true, Terminating"
  })
  void theEpilogWaitsForStepsAndTheirHooks(
      StepsLeft steps, int hooks, boolean confirmed, String expected) {
    var state = new WorkStatus.Terminating(ORDER, hooks, false);

    WorkStatus next = WorkTransitions.advance(state, steps, confirmed, false).next();

    boolean stuck = next instanceof WorkStatus.Terminating ending && ending.stuckTold();
    assertThat(stuck ? "stuck" : name(next)).isEqualTo(expected);
    assertThat(name(WorkTransitions.advance(state, steps, confirmed, true).next()))
        .as("with nothing to clean")
        .isEqualTo(!expected.equals("InEpilog") ? name(next) : confirmed ? "Released" : "Clean");
  }

  @Test
  void aStepThatIsNotFoundStartsAgainOnlyIfItNeverRanAndIsStillWanted() {
    for (Ending ending : Ending.values()) {
      for (int inputs = 0; inputs < 8; inputs++) {
        RunStatus resumed = (inputs & 1) == 0 ? new RunStatus.Running() : new RunStatus.Killing(1);
        var state = new RunStatus.Starting(1, true, ending, resumed);
        var tasks = new TaskExits.Progress((inputs & 2) != 0, false, false);

        assertThat(name(RunTransitions.notFound(state, (inputs & 4) == 0, tasks).next()))
            .isEqualTo(inputs == 0 && ending == Ending.NONE ? "AwaitingProlog" : "Gone");
      }
    }
  }

  /** The agent offers the feature a, and not b. */
  @ParameterizedTest
  @CsvSource({
    "FEATURES, a, false, '', Applying",
    "FEATURES, b, false, '', Ended",
    "FEATURES, a, false, stopping, Ended",
    "FEATURES, a, false, detaching, Paused",
    "FEATURES, a, false, no hook, Applying",
    "FEATURES_AND_REBOOT, a, false, '', Applying",
    "FEATURES_AND_REBOOT, a, false, no hook, Ended",
    "FEATURES_AND_REBOOT, a, true, '', Announcing",
    "FEATURES_AND_REBOOT, a, true, stopping, Ended",
    "REBOOT, '', false, '', Announcing",
    "REBOOT, '', false, no hook, Ended",
    "REBOOT, '', false, stopping, Ended",
    "REBOOT, '', false, detaching, Paused",
    "POWER_OFF, '', false, no hook, AwaitingPowerOff"
  })
  void whatAChangeDoesFirst(
      Change.Kind kind, String feature, boolean announced, String condition, String expected) {
    List<String> features = feature.isEmpty() ? List.of() : List.of(feature);
    var change = new Change(1, kind, features, announced, false);
    var agent =
        new ChangeTransitions.Agent(
            0,
            "node1",
            CONFIG,
            Set.of("a"),
            !condition.equals("no hook"),
            condition.equals("stopping"),
            condition.equals("detaching"),
            "");

    assertThat(name(ChangeTransitions.admitted(ChangeTransitions.FIRST, change, agent).next()))
        .isEqualTo(expected);
  }

  private static String name(State state) {
    return state.getClass().getSimpleName();
  }
}
