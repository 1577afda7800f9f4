package dev.muster.local.cluster;

import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookRequest;
import dev.muster.process.threads.Stages;
import java.util.concurrent.CompletionStage;

/** A hook whose reported activity does not outlast the boot that started it. */
record BootHook(Hook hook, BootResources resources) implements Hook {
  @Override
  public CompletionStage<?> run(HookRequest request) throws Exception {
    Object key = new Object();
    CompletionStage<?> done = Stages.DONE;
    try {
      done = hook.run(request.observedBy(activity -> resources.add(key, activity::kill)));
      return done;
    } finally {
      Stages.whenDone(done, () -> resources.remove(key));
    }
  }
}
