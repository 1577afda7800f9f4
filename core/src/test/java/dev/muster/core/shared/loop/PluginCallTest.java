package dev.muster.core.shared.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PluginCallTest {
  private static final Duration TIMEOUT = Duration.ofNanos(10);
  private static final long DUE = 110;

  private final PluginCall call = new PluginCall();

  @Test
  void aCallIsOwedNothingIfItsTimerIsOnTime() {
    assertThat(call.timeOwed(DUE, DUE, TIMEOUT)).isZero();
  }

  @Test
  void aCallThatAPauseKeptFromBeginningIsOwedAllItsTime() {
    assertThat(call.timeOwed(500, DUE, TIMEOUT)).isEqualTo(10);
  }

  @ParameterizedTest
  @CsvSource({"100, false", "500, true"})
  void oneThatHasBegunIsOwedTimeOnlyIfItBeganAfterThePause(long begunAt, boolean owed) {
    call.enter(begunAt);

    assertThat(call.timeOwed(500, DUE, TIMEOUT) > 0).isEqualTo(owed);
  }
}
