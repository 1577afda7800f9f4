package dev.muster.local.cluster;

import dev.muster.api.JobId;
import dev.muster.api.Program;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProgramRequest;
import dev.muster.api.spi.StepContext;
import dev.muster.api.spi.TaskDraft;
import dev.muster.api.spi.TaskSetup;
import java.io.IOException;
import java.util.Optional;

/** A task setup that is told to release the jobs that a boot's end has cut off. */
final class BootSetup implements TaskSetup {
  private record Key(BootSetup setup, JobId job, int restarts) {}

  private final TaskSetup setup;
  private final BootResources resources;

  BootSetup(TaskSetup setup, BootResources resources) {
    this.setup = setup;
    this.resources = resources;
  }

  @Override
  public void prepare(TaskDraft task) throws IOException {
    JobContext job = task.step().job();
    try {
      setup.prepare(task);
    } finally {
      resources.add(key(job), () -> setup.release(job));
    }
  }

  @Override
  public boolean neverBlocks() {
    return setup.neverBlocks();
  }

  @Override
  public Program program(ProgramRequest request) throws IOException {
    return setup.program(request);
  }

  @Override
  public Optional<Program> epilog(StepContext step) {
    return setup.epilog(step);
  }

  @Override
  public void prepareEpilog(TaskDraft task) throws IOException {
    setup.prepareEpilog(task);
  }

  @Override
  public void release(JobContext job) throws IOException {
    if (resources.remove(key(job))) {
      setup.release(job);
    }
  }

  private Key key(JobContext job) {
    return new Key(this, job.id(), job.restarts());
  }
}
