package dev.muster.process.launch;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One tracker's caveats. They are logged once, however many agents share the tracker. */
public final class Caveats {
  private static final Logger LOG = LoggerFactory.getLogger(Caveats.class);

  private final CompletableFuture<List<Caveat>> found = new CompletableFuture<>();
  private final AtomicBoolean logged = new AtomicBoolean();

  public static Caveats of(List<Caveat> known) {
    Caveats caveats = new Caveats();
    caveats.settle(known);
    return caveats;
  }

  public void settle(List<Caveat> known) {
    found.complete(known);
  }

  /** Answers an agent. A tracker that only runs hooks is never asked, and so logs nothing. */
  public CompletionStage<List<String>> ask() {
    return found.thenApply(
        known -> {
          if (!logged.getAndSet(true)) {
            known.forEach(Caveats::log);
          }
          return known.stream().map(Caveat::text).toList();
        });
  }

  private static void log(Caveat caveat) {
    if (caveat.chosen()) {
      LOG.debug(caveat.text());
    } else {
      LOG.warn(caveat.text());
    }
  }
}
