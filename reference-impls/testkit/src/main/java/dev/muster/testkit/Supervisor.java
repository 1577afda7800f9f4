package dev.muster.testkit;

import static java.util.Objects.requireNonNull;

import dev.muster.api.spi.HookActivity;
import dev.muster.api.spi.Supervised;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands in for Muster's watch over one call to a hook, a power plugin or a features plugin. */
class Supervisor implements Supervised {
  private final Contract contract;
  private final List<HookActivity> activities = new CopyOnWriteArrayList<>();

  Supervisor(Contract contract) {
    this.contract = contract;
  }

  @Override
  public final Duration timeout() {
    return contract.patience();
  }

  @Override
  public final void report(HookActivity activity) {
    activities.add(requireNonNull(activity));
  }

  /** Makes the call, which must succeed, and then tries what it has reported. */
  final <T> Answer<T> supervise(
      Rule rule, String what, Callable<? extends CompletionStage<? extends T>> call) {
    Answer<T> answer = rule.attemptStage(what, call);
    rule.succeeded(what, answer);
    activities.forEach(this::tryEnded);
    return answer;
  }

  private void tryEnded(HookActivity activity) {
    Rule rule =
        contract.rule(
            "A deadline can pass just as an activity ends, so its methods must still work then,"
                + " any number of times.");
    rule.call("HookActivity.name()", activity::name);
    for (int i = 0; i < 2; i++) {
      rule.call("HookActivity.inspect()", activity::inspect);
      rule.call("HookActivity.lastOutput()", activity::lastOutput);
      rule.run("HookActivity.kill()", activity::kill);
    }
  }
}
