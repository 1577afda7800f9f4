package dev.muster.core.agent.work;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.StepId;
import dev.muster.core.shared.loop.Outcome;
import dev.muster.core.shared.protocol.Notice.Trouble;
import dev.muster.spi.proctrack.StartException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartFailureTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      notFound | no such file        | true  | 127 |                     | could not start
      job      | Too many open files | true  | 126 |                     | could not start
      job      | not executable      | false | 126 |                     | could not start
      partway  | not executable      | false | 126 |                     | may have run
      passing  | its keeper died     | true  |     |                     | could not start
      passing  | Too many open files | false |     |                     | could not start
      node     | no cgroup           | true  |     | job 7               | could not start
      node     | no cgroup           | false |     | job 7               | could not start
      node     | Too many open files | true  |     | job 7, for a minute | could not start
      node     | Too many open files | false | 126 |                     | could not start
      other    | a bug               | true  |     | job 7               | may have run
      other    | Too many open files | true  |     | job 7, for a minute | may have run
      other    | Too many open files | false | 126 |                     | may have run
      null     |                     | true  |     | job 7               | answered with null
      """)
  void blamesTheJobOrTheNode(
      String kind, String error, boolean batch, Integer code, String holdAuthor, String words) {
    RuntimeException thrown =
        switch (kind) {
          case "notFound" -> StartException.notFound(error);
          case "job" -> StartException.jobFault(error);
          case "partway" -> StartException.jobFault(error).partway();
          case "passing" -> StartException.passingFault(error);
          case "node" -> StartException.nodeFault(error);
          case "other" -> new IllegalStateException(error);
          default -> null;
        };
    StepId step = batch ? StepId.batch(JobId.of(7)) : StepId.of(JobId.of(7), 0);

    StartFailure failure = StartFailure.of(step, new Outcome<>(null, thrown));

    assertThat(failure.status()).isEqualTo(code == null ? null : ExitStatus.exited(code));
    assertThat(failure.trouble())
        .isEqualTo(code == null ? Trouble.NODE_FAULT : Trouble.STEP_FAILED);
    assertThat(failure.holdAuthor()).isEqualTo(holdAuthor);
    assertThat(failure.message()).contains(words);
  }
}
