package dev.muster.process.portable;

import dev.muster.process.launch.Backend;
import dev.muster.process.launch.Launch;
import dev.muster.process.launch.ProcessContainer;
import dev.muster.process.threads.Pool;
import dev.muster.spi.proctrack.TaskListener;

/** Containers that need only the JDK, and a thread for each task and each of its streams. */
public final class PortableBackend implements Backend {
  private final Pool threads = Pool.elastic("process");
  private final Pool parents = Pool.forParents("spawn");

  @Override
  public String name() {
    return "process-builder";
  }

  @Override
  public ProcessContainer create(Launch launch, TaskListener listener) {
    return new PortableContainer(launch, listener, threads, parents);
  }

  @Override
  public void close() {
    parents.close();
    threads.close();
  }
}
