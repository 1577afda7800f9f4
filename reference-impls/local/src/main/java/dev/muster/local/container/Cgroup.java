package dev.muster.local.container;

import dev.muster.api.Signal;
import dev.muster.local.keeper.Keeper;
import dev.muster.local.keeper.TaskGroup;
import dev.muster.local.launch.Grant;
import dev.muster.local.launch.Launch;
import dev.muster.local.linux.Descriptor;
import dev.muster.local.linux.Fds;
import dev.muster.local.linux.OsException;
import dev.muster.local.linux.Poller;
import dev.muster.local.procfs.ProcStat;
import dev.muster.local.threads.Stages;
import dev.muster.spi.proctrack.StartException;
import dev.muster.spi.proctrack.TaskListener;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A boundary that the kernel keeps: a cgroup v2, with any that its tasks make below it.
 *
 * <p>The files that end it are opened before anything runs in it. When descriptors have run out,
 * ending containers is what frees some, so that must not need any.
 */
public final class Cgroup implements Boundary {
  private static final Logger LOG = LoggerFactory.getLogger(Cgroup.class);

  private final CgroupPaths paths;
  private final Optional<Grant> grant;
  private final Path directory;
  private final Descriptor killSwitch;
  private final Descriptor events;

  /** Opens cgroups that exist. Throws {@link OsException}. */
  public Cgroup(CgroupPaths paths, Optional<Grant> grant, Poller poller) {
    this.paths = paths;
    this.grant = grant;
    directory = paths.unified();
    killSwitch = poller.own(Fds.open(directory.resolve("cgroup.kill"), Fds.O_WRONLY));
    try {
      events = poller.own(Fds.open(directory.resolve("cgroup.events"), Fds.O_RDONLY));
    } catch (OsException e) {
      killSwitch.close();
      throw e;
    }
  }

  @Override
  public String handle() {
    return directory.toString();
  }

  @Override
  public TaskGroup enclose(Keeper keeper, Launch launch, TaskListener listener) {
    return keeper.keep(launch, Optional.of(this::takeIn), inform(listener));
  }

  @Override
  public void takeIn(int pid) {
    for (Path cgroup : paths.all()) {
      try {
        Fds.writeControl(cgroup.resolve("cgroup.procs"), Integer.toString(pid));
      } catch (OsException e) {
        String message = "cannot move a task into " + cgroup + ": " + e.text();
        // Its user may have killed it.
        throw e.errno() == OsException.ESRCH
            ? StartException.jobFault(message)
            : StartException.nodeFault(message);
      }
    }
  }

  @Override
  public TaskListener inform(TaskListener listener) {
    if (paths.memory().isEmpty() || grant.isEmpty()) {
      return listener;
    }
    Path memory = paths.memory().get();
    return new MemoryWatch(listener, memory, memory.equals(directory), grant.get());
  }

  @Override
  public List<ProcStat> members() {
    List<ProcStat> members = new ArrayList<>();
    for (int pid : pids()) {
      ProcStat process = ProcStat.read(pid);
      if (process != null && !process.isDead()) {
        members.add(process);
      }
    }
    if (!members.isEmpty()) {
      // A pid that was reused before its start time was read is not in the second listing.
      Set<Integer> still = pids();
      members.removeIf(process -> !still.contains(process.pid()));
    }
    return members;
  }

  private Set<Integer> pids() {
    Set<Integer> pids = new TreeSet<>();
    for (Path cgroup : deepestFirst(directory)) {
      try {
        Files.readAllLines(cgroup.resolve("cgroup.procs"))
            .forEach(line -> pids.add(Integer.parseInt(line)));
      } catch (IOException e) {
        // One that a task made may be threaded, or just removed; its parent then has the list.
        if (cgroup.equals(directory) && !(e instanceof NoSuchFileException)) {
          throw new UncheckedIOException(e);
        }
      }
    }
    return pids;
  }

  @Override
  public void kill(TaskGroup tasks) {
    tasks.signalGroups(Signal.KILL); // A privileged task may have moved itself out.
    try {
      killSwitch.writeControl("1");
    } catch (OsException e) {
      if (Files.exists(directory)) {
        throw e;
      }
    }
  }

  @Override
  public CompletionStage<Void> awaitEmpty() {
    if (!Files.exists(directory)) {
      return Stages.DONE; // Only an empty cgroup can be removed.
    }
    CompletableFuture<Void> empty = new CompletableFuture<>();
    check(empty);
    return empty;
  }

  private void check(CompletableFuture<Void> empty) {
    try {
      if (events.readControl().contains("populated 1")) {
        events.whenChanged(() -> check(empty));
      } else {
        empty.complete(null);
      }
    } catch (OsException e) {
      empty.completeExceptionally(e);
    }
  }

  @Override
  public void release() {
    killSwitch.close();
    events.close();
  }

  @Override
  public void remove() {
    release();
    paths.remove();
  }

  static void removeTree(Path top) {
    if (top.toFile().delete()) {
      return; // As a rule there is nothing below it.
    }
    try {
      for (Path cgroup : deepestFirst(top)) {
        Files.deleteIfExists(cgroup);
      }
    } catch (IOException e) {
      LOG.warn("Cannot remove the cgroup {}: {}", top, e.toString());
    }
  }

  private static List<Path> deepestFirst(Path top) {
    List<Path> tree = new ArrayList<>(List.of(top));
    for (int i = 0; i < tree.size(); i++) {
      File[] children = tree.get(i).toFile().listFiles(File::isDirectory);
      if (children != null) {
        Arrays.stream(children).map(File::toPath).forEach(tree::add);
      }
    }
    Collections.reverse(tree);
    return tree;
  }
}
