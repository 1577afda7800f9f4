package dev.muster.local.container;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.Usage;
import dev.muster.local.launch.Grant;
import dev.muster.spi.proctrack.TaskListener;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletionStage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells a listener, before an exit, if the kernel has killed in the step's memory cgroup. */
final class MemoryWatch implements TaskListener {
  private static final Logger LOG = LoggerFactory.getLogger(MemoryWatch.class);

  private final TaskListener listener;
  private final Path cgroup;
  private final boolean unified;
  private final Grant grant;
  private boolean told;

  MemoryWatch(TaskListener listener, Path cgroup, boolean unified, Grant grant) {
    this.listener = listener;
    this.cgroup = cgroup;
    this.unified = unified;
    this.grant = grant;
  }

  private synchronized void check() {
    try {
      long kills = told ? 0 : CgroupController.oomKills(cgroup, unified);
      if (kills > 0) {
        told = true;
        listener.outOfMemory(
            "the kernel killed "
                + (kills == 1 ? "a process" : kills + " processes")
                + " for lack of memory; "
                + limit());
      }
    } catch (IOException e) {
      LOG.debug("Cannot tell whether {} ran out of memory: {}", cgroup, e.toString());
    }
  }

  private String limit() {
    long job = grant.ofJob().memoryMb();
    long step = grant.ofStep().memoryMb();
    if (step == 0 || (job > 0 && step >= job)) {
      return "the job's limit on this node is " + job + " MiB";
    }
    return "the step's limit on this node is "
        + step
        + " MiB"
        + (job > 0 ? ", of the job's " + job : "");
  }

  @Override
  public void exited(int rank, ExitStatus status, Usage usage) {
    check();
    listener.exited(rank, status, usage);
  }

  @Override
  public void lost(int rank, String reason) {
    check();
    listener.lost(rank, reason);
  }

  @Override
  public CompletionStage<Void> output(int rank, Channel channel, byte[] bytes) {
    return listener.output(rank, channel, bytes);
  }

  @Override
  public void outputResumes(int rank, Channel channel, long offset) {
    listener.outputResumes(rank, channel, offset);
  }

  @Override
  public void outputEnded(int rank, Channel channel) {
    listener.outputEnded(rank, channel);
  }

  @Override
  public void failed(int rank, String reason) {
    listener.failed(rank, reason);
  }
}
