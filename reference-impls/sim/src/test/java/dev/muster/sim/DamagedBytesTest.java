package dev.muster.sim;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.ClusterConfig;
import dev.muster.api.Dependency;
import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeQuery;
import dev.muster.api.RebootSpec;
import dev.muster.api.Redirect;
import dev.muster.api.Reservation;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.ArchiveRecord;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.JournalEntry;
import dev.muster.core.Client;
import dev.muster.core.StoreRepair;
import dev.muster.sim.logging.LoggedErrors;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/**
 * Cuts short, inflates and scrambles what real machines send and store. Each must take it or refuse
 * it, in bounded memory and with no error on its loop. The property {@code muster.damage.seeds}
 * asks for more runs.
 */
class DamagedBytesTest {
  private static final int SEEDS = Integer.getInteger("muster.damage.seeds", 100);

  /** For a whole run, garbage included. A size taken on trust would cost up to 2 GiB and more. */
  private static final long MAX_ALLOCATED = 256 << 20;

  private static final byte[][] HUGE_NUMBERS = {
    {-1, -1, -1, -1, 7},
    {-1, -1, -1, -1, 15},
    {-1, -1, -1, 127},
    {-1, -1, -1, -1, -1, -1, -1, -1, 127}
  };

  private final MemoryStore store = new MemoryStore();
  private final Map<String, String> failures = new TreeMap<>();

  @AfterEach
  void nothingFailed() {
    assertThat(String.join("\n", failures.values())).isEmpty();
  }

  private static byte[] damage(byte[] whole, SplittableRandom random) {
    byte[] bytes = whole.clone();
    int at = random.nextInt(bytes.length);
    switch (random.nextInt(5)) {
      case 0 -> bytes = Arrays.copyOf(bytes, at);
      case 1 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
      case 2 -> {
        random.nextBytes(bytes);
        System.arraycopy(whole, 0, bytes, 0, at);
      }
      default -> {
        byte[] number = HUGE_NUMBERS[random.nextInt(HUGE_NUMBERS.length)];
        bytes =
            ByteBuffer.allocate(whole.length + number.length - 1)
                .put(whole, 0, at)
                .put(number)
                .put(whole, at + 1, whole.length - at - 1)
                .array();
      }
    }
    return bytes;
  }

  /** With a checksum that fits, so that the damage reaches the decoders behind it. */
  private static byte[] damageSealed(byte[] sealed, SplittableRandom random) {
    byte[] content = damage(Arrays.copyOf(sealed, sealed.length - 4), random);
    CRC32C checksum = new CRC32C();
    checksum.update(content);
    return ByteBuffer.allocate(content.length + 4)
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(content)
        .putInt((int) checksum.getValue())
        .array();
  }

  private static SimulatedCluster start(int seed, MemoryStore store) {
    return SimulatedCluster.builder()
        .seed(seed)
        .store(store)
        .config(
            ClusterConfig.builder()
                .treeWidth(2)
                .endedJobsKept(1)
                .epilogTimeout(ofSeconds(1))
                .build())
        .nodes("node[1-5]", node -> node.cpus(2))
        .simulatedHook(
            HookPoint.EPILOG,
            request ->
                request.node().name().equals("node5")
                    ? SimulatedHook.hanging()
                    : SimulatedHook.taking(Duration.ZERO))
        .simulatedHook(HookPoint.REBOOT, request -> SimulatedHook.taking(ofSeconds(1)))
        .start();
  }

  /** Uses every kind of frame and fact. It awaits nothing, since any answer may be ruined. */
  @SuppressWarnings("FutureReturnValueIgnored")
  private static void work(SimulatedCluster cluster) {
    Daemon process = new Daemon(cluster.clock());
    Scheduler client =
        Client.builder(process, cluster.network().connect(Address.administrator("ann", 1), process))
            .executors(process.executors())
            .start()
            .scheduler();
    client.subscribe(0, event -> {});
    client
        .allocate(JobSpec.allocation().nodes(5).key("k").environment("A", "b").build())
        .thenCompose(
            job ->
                job.start(StepSpec.command("hostname").nodes(5).output(Redirect.stream()).build())
                    .thenCompose(step -> client.readOutput(step.id()))
                    .whenComplete((output, failure) -> job.close()));
    client.submit(JobSpec.command("true").build());
    client.submit(JobSpec.command("false").build());
    client
        .submit(JobSpec.command("sleep", "100").nodes(2).build())
        .thenCompose(Job::started)
        .thenCompose(job -> client.signal(job.id(), Signal.CONT));
    client.submit(JobSpec.command("true").held(true).build());
    client
        .submit(JobSpec.command("sleep", "1").array(JobArray.parse("1-3%1")).build())
        .thenCompose(
            array ->
                client.submit(
                    JobSpec.command("true").dependency(Dependency.afterOk(array.id())).build()));
    client.reserve(
        Reservation.of("later", cluster.clock().wall().plusSeconds(3600), ofMinutes(1))
            .nodes("node5")
            .ignoreJobs(true)
            .build());
    cluster.advance(ofMillis(1500));
    client.drain("node3", "fan");
    client.reboot("node[1,4]", RebootSpec.asap());
    client.jobs(JobQuery.all());
    client.nodes(NodeQuery.all());
    client.why(JobId.of(1));
    cluster.advance(ofSeconds(2));
  }

  private void bounded(int seed, Runnable run) throws Exception {
    long before = allocated();
    run.run();
    assertThat(allocated() - before)
        .as("bytes allocated with seed %d", seed)
        .isLessThan(MAX_ALLOCATED);
    LoggedErrors.take()
        .forEach(
            error ->
                failures.putIfAbsent(error.replaceAll("\\d+", ""), "seed " + seed + ": " + error));
  }

  /** By reflection, since this module does not read the management modules. */
  private static long allocated() throws ReflectiveOperationException {
    Object threads =
        Class.forName("java.lang.management.ManagementFactory")
            .getMethod("getThreadMXBean")
            .invoke(null);
    return (long)
        Class.forName("com.sun.management.ThreadMXBean")
            .getMethod("getCurrentThreadAllocatedBytes")
            .invoke(threads);
  }

  private NavigableMap<Long, JournalEntry> fillTheStore() {
    SimulatedCluster cluster = start(0, store);
    work(cluster);
    cluster.crashController();
    assertThat(store.jobs).isNotEmpty();
    return new TreeMap<>(store.entries);
  }

  private MemoryStore copyOfTheStore() {
    MemoryStore copy = new MemoryStore();
    copy.entries.putAll(store.entries);
    copy.jobs.putAll(store.jobs);
    return copy;
  }

  private static SimulatedCluster controllerOn(MemoryStore store) {
    return SimulatedCluster.builder().store(store).start();
  }

  @Test
  void packets() throws Exception {
    Set<Byte> types = new TreeSet<>();
    for (int seed = 0; seed < SEEDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      SimulatedCluster cluster = start(seed, new MemoryStore());
      cluster
          .network()
          .alter(
              bytes -> {
                if (random.nextInt(12) > 0) {
                  return bytes;
                }
                types.add(bytes[1]);
                return damage(bytes, random);
              });
      bounded(
          seed,
          () -> {
            work(cluster);
            cluster.close();
          });
    }
    assertThat(types).as("frame types").hasSizeGreaterThanOrEqualTo(16);
  }

  @Test
  void journalEntries() throws Exception {
    NavigableMap<Long, JournalEntry> whole = fillTheStore();
    List<String> refusals = new ArrayList<>();
    for (int seed = 0; seed < 4 * SEEDS; seed++) {
      SplittableRandom random = new SplittableRandom(seed);
      MemoryStore copy = copyOfTheStore();
      JournalEntry entry = whole.get(random.nextLong(whole.firstKey(), whole.lastKey() + 1));
      copy.entries.put(
          entry.sequence(),
          JournalEntry.of(
              entry.sequence(), entry.oldestNeeded(), damageSealed(entry.bytes(), random)));
      bounded(
          seed,
          () -> {
            try {
              controllerOn(copy).close();
            } catch (UncheckedIOException refusal) {
              refusals.add(refusal.getMessage());
              assertThat(copy.entries).hasSameSizeAs(whole);
            }
          });
    }
    assertThat(refusals)
        .anyMatch(why -> why.contains("journal entry"))
        .anyMatch(why -> why.contains("fact JOB"));
  }

  @Test
  void archiveRecords() throws Exception {
    fillTheStore();
    ArchiveRecord whole = store.jobs.firstEntry().getValue();
    SimulatedCluster cluster = controllerOn(store);
    List<String> refusals = new ArrayList<>();
    for (int seed = 0; seed < 4 * SEEDS; seed++) {
      byte[] bytes = damageSealed(whole.bytes(), new SplittableRandom(seed));
      store.jobs.put(
          whole.job().value(),
          ArchiveRecord.of(whole.job(), whole.step(), whole.state(), whole.endTime(), bytes));
      bounded(
          seed,
          () -> {
            try {
              cluster.await(cluster.scheduler().job(whole.job()));
            } catch (SchedulerException refusal) {
              refusals.add(refusal.getMessage());
            }
          });
    }
    assertThat(refusals)
        .isNotEmpty()
        .allMatch(why -> why.contains("the archive's record of job " + whole.job()));
  }

  @Test
  void whicheverEntryIsLostARepairedStoreStartsAndItsJobsCanEnd() throws Exception {
    for (JournalEntry entry : fillTheStore().values()) {
      MemoryStore damaged = copyOfTheStore();
      damaged.entries.put(
          entry.sequence(),
          JournalEntry.of(entry.sequence(), entry.oldestNeeded(), new byte[entry.bytes().length]));
      MemoryStore repaired = new MemoryStore();

      List<String> losses = StoreRepair.copy(damaged, repaired, VirtualClock.seeded(0));

      assertThat(losses.get(0)).startsWith("Journal entry " + entry.sequence() + " is lost");
      try (SimulatedCluster cluster = controllerOn(repaired)) {
        Scheduler scheduler = cluster.scheduler();
        cluster
            .await(scheduler.jobs(JobQuery.all()))
            .items()
            .forEach(job -> cluster.await(scheduler.cancel(job.id())));
        cluster.advance(ofMinutes(11));
        assertThat(cluster.await(scheduler.jobs(JobQuery.all())).items())
            .as("without entry %d", entry.sequence())
            .hasSizeBetween(2, 10)
            .allMatch(job -> job.state().isEnded());
      }
      assertThat(LoggedErrors.take()).isEmpty();
    }
  }
}
