package dev.muster.benchmarks.compare;

import static com.google.common.base.Preconditions.checkState;

import dev.muster.api.JobSpec;
import dev.muster.api.Redirect;
import dev.muster.local.LocalCluster;
import java.util.Properties;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.quartz.JobBuilder;
import org.quartz.JobExecutionContext;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;

/** Java jobs that do nothing, in memory: Muster on 16 CPUs, and Quartz on 16 threads. */
public final class FunctionRows {
  /** On two cores, the JIT compiler is at work for about this many rounds. */
  private static final int WARM_UPS = 12;

  private static final Semaphore QUARTZ_RUNS = new Semaphore(0);

  /** Quartz makes its jobs by reflection. */
  public static final class Nothing implements org.quartz.Job {
    @Override
    public void execute(JobExecutionContext context) {
      QUARTZ_RUNS.release();
    }
  }

  private FunctionRows() {}

  static void run(Race race) throws Exception {
    int count = race.size(100_000, 200);
    AtomicInteger calls = new AtomicInteger();
    Supplier<JobSpec> spec =
        () -> JobSpec.function("nothing", new byte[0]).output(Redirect.discard()).build();
    org.quartz.Scheduler quartz = quartz();
    try (LocalCluster cluster =
        LocalCluster.builder()
            .nodes("node1", node -> node.cpus(16))
            .function(
                "nothing",
                call -> {
                  calls.incrementAndGet();
                  return new byte[0];
                })
            .start()) {
      race.run(
          "No-op Java jobs, in memory",
          "/s",
          WARM_UPS,
          new Race.Contender(
              "Muster",
              () -> {
                double rate = Batch.jobsPerSecond(cluster.scheduler(), spec, count);
                checkState(
                    calls.getAndSet(0) == count, "the function did not run once for each job");
                return rate;
              }),
          new Race.Contender("Quartz", () -> Race.perSecond(count, () -> runOn(quartz, count)))
              .target(3));
    } finally {
      quartz.shutdown(true);
    }
  }

  private static void runOn(org.quartz.Scheduler quartz, int count) throws Exception {
    for (int i = 0; i < count; i++) {
      quartz.scheduleJob(
          JobBuilder.newJob(Nothing.class).build(), TriggerBuilder.newTrigger().startNow().build());
    }
    checkState(QUARTZ_RUNS.tryAcquire(count, 10, TimeUnit.MINUTES), "Quartz did not run every job");
  }

  private static org.quartz.Scheduler quartz() throws org.quartz.SchedulerException {
    Properties settings = new Properties();
    settings.setProperty("org.quartz.threadPool.threadCount", "16");
    settings.setProperty("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", "16");
    settings.setProperty("org.quartz.jobStore.class", "org.quartz.simpl.RAMJobStore");
    org.quartz.Scheduler quartz = new StdSchedulerFactory(settings).getScheduler();
    quartz.start();
    return quartz;
  }
}
