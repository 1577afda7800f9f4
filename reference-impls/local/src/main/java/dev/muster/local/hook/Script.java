package dev.muster.local.hook;

import dev.muster.api.spi.Supervised;
import dev.muster.process.launch.Launcher;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;

/** An executable file, and all that it is started with. */
public record Script(Path file, List<String> arguments, Map<String, String> environment) {
  /** Runs it as the activity of a call, and completes when nothing of it is left. */
  public CompletionStage<Void> run(Launcher launcher, Supervised call) {
    return new ScriptRun(launcher, this, new AtomicBoolean()).run(call);
  }

  /** As {@link #run}, and gives its standard output. */
  public CompletionStage<String> ask(Launcher launcher, Supervised call) {
    return new ScriptRun(launcher, this, new AtomicBoolean()).ask(call);
  }
}
