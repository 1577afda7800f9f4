package dev.muster.process.launch;

import dev.muster.spi.proctrack.TaskListener;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Puts off the cost of loading a backend until something is to run. */
public final class LazyBackend implements Backend {
  private final String name;
  private final Supplier<Backend> loader;
  private @Nullable Backend loaded;

  public LazyBackend(String name, Supplier<Backend> loader) {
    this.name = name;
    this.loader = loader;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public ProcessContainer create(Launch launch, TaskListener listener) {
    return backend().create(launch, listener);
  }

  private synchronized Backend backend() {
    if (loaded == null) {
      loaded = loader.get();
    }
    return loaded;
  }

  @Override
  public synchronized void close() {
    if (loaded != null) {
      loaded.close();
    }
  }
}
