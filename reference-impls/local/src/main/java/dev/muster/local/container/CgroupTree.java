package dev.muster.local.container;

import dev.muster.local.linux.OsException;
import dev.muster.local.linux.Poller;
import dev.muster.spi.proctrack.StartException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** A tracker's own cgroup, below the JVM's. It holds one cgroup for each container. */
final class CgroupTree implements Boundary.Factory {
  private final Poller poller;
  private final Path root;
  private final AtomicLong count = new AtomicLong();

  CgroupTree(Path parent, Poller poller) {
    this.poller = poller;
    int unique = ThreadLocalRandom.current().nextInt();
    root = make(parent.resolve("muster-%d-%08x".formatted(ProcessHandle.current().pid(), unique)));
    if (!Files.exists(root.resolve("cgroup.kill"))) {
      Cgroup.removeTree(root);
      throw new IllegalStateException("the kernel has no cgroup.kill, which came with Linux 5.14");
    }
  }

  @Override
  public Boundary create(String label) {
    Path directory = make(root.resolve(label + "-" + count.incrementAndGet()));
    try {
      return new Cgroup(directory, poller);
    } catch (OsException e) {
      Cgroup.removeTree(directory);
      throw StartException.nodeFault("cannot open the cgroup " + directory + ": " + e.text());
    }
  }

  private static Path make(Path cgroup) {
    try {
      return Files.createDirectory(cgroup);
    } catch (IOException e) {
      throw StartException.nodeFault("cannot make a cgroup: " + e);
    }
  }

  @Override
  public void close() {
    Cgroup.removeTree(root);
  }
}
