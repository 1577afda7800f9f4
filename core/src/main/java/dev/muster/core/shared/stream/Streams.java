package dev.muster.core.shared.stream;

import dev.muster.api.Redirect;
import dev.muster.api.WorkSpec;

/** Tells which of a spec's standard streams travel over the transport. */
public final class Streams {
  private Streams() {}

  public static boolean ofInput(WorkSpec spec) {
    return isStream(spec.input());
  }

  public static boolean ofOutput(WorkSpec spec) {
    return isStream(spec.output()) || spec.error().map(Streams::isStream).orElse(false);
  }

  public static boolean isStream(Redirect redirect) {
    return redirect.kind() == Redirect.Kind.STREAM;
  }
}
