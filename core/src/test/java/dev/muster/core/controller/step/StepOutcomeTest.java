package dev.muster.core.controller.step;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.StepState;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StepOutcomeTest {
  @ParameterizedTest
  @CsvSource({
    // The exit code; whether Muster killed the task; why it was signalled; the verdict.
    " , false,     , CANCELLED",
    " , true ,     , CANCELLED",
    "0, false,     , COMPLETED",
    "0, true ,     , CANCELLED",
    "1, false,     , FAILED",
    "1, true ,     , CANCELLED",
    "1, false, sent, CANCELLED",
    "1, true , sent, CANCELLED"
  })
  void onlyTasksThatEndedByThemselvesCompleteOrFailAStep(
      @Nullable Integer code, boolean killed, @Nullable String signalled, StepState verdict) {
    assertThat(outcome(code, killed, signalled, null).state()).isEqualTo(verdict);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        // The verdict; what was known; the exit code; why it was signalled; the culprit; the
        // reason.
        "COMPLETED | known | 0 |      |        |",
        "CANCELLED |       |   |      |        | its nodes reported no exit status",
        "CANCELLED | known |   |      |        | known",
        "FAILED    |       | 1 |      |        | it ended with exit code 1",
        "FAILED    |       | 1 |      | task 2 | task 2 ended with exit code 1",
        "CANCELLED |       | 1 | sent | task 2 | task 2 ended with exit code 1, sent",
        "FAILED    | known | 1 |      | task 2 | known",
        "NODE_FAIL | known | 1 |      | task 2 | known",
        "CANCELLED | known | 1 |      | task 2 | known; task 2 ended with exit code 1",
        "TIMEOUT   | known | 1 |      | task 2 | known; task 2 ended with exit code 1",
        "TIMEOUT   | known | 1 | sent | task 2 | known",
        "TIMEOUT   | known | 1 |      |        | known"
      })
  void theReasonIsTheFirstKnownAndNamesATaskThatHadCrashed(
      StepState verdict,
      @Nullable String known,
      @Nullable Integer code,
      @Nullable String signalled,
      @Nullable String culprit,
      @Nullable String reason) {
    assertThat(outcome(code, false, signalled, culprit).reason(verdict, known)).isEqualTo(reason);
  }

  private static StepOutcome outcome(
      @Nullable Integer code,
      boolean killed,
      @Nullable String signalled,
      @Nullable String culprit) {
    return new StepOutcome(
        Optional.ofNullable(code).map(ExitStatus::exited),
        killed,
        Optional.ofNullable(signalled),
        Optional.ofNullable(culprit));
  }
}
