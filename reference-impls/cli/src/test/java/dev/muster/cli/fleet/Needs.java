package dev.muster.cli.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Assumptions;

/** What a user's machine may lack, but CI must have. */
public final class Needs {
  private Needs() {}

  public static void need(boolean present, String what) {
    if (Boolean.parseBoolean(System.getenv("CI"))) {
      assertThat(present).as("CI needs %s", what).isTrue();
    }
    Assumptions.assumeTrue(present, "needs " + what);
  }

  static void needCommand(String shell, String what) throws Exception {
    Process probe =
        new ProcessBuilder("sh", "-c", "PATH=$PATH:/usr/sbin; { " + shell + "; } >/dev/null 2>&1")
            .start();
    need(probe.waitFor() == 0, what);
  }
}
