package dev.muster.api;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A cluster scheduler. Hosts use it; only Muster implements it, so methods may be added.
 *
 * <p>Every method is thread-safe and returns at once. Requests from one thread take effect in the
 * order they were made, except that a submission may first wait for admission or for a look-up of
 * keys. Futures complete on the callback executor, and a refusal fails them with a {@link
 * SchedulerException}. Cancelling a future does not undo its request. A request for several nodes
 * is refused whole or not at all.
 */
public interface Scheduler {
  /** Queues a job. One that the cluster's nodes could never run is refused with the reason. */
  CompletableFuture<Job> submit(JobSpec spec);

  /**
   * Queues a {@link JobSpec#allocation()}, and completes when it is granted. To learn its id while
   * it still waits, {@link #submit} it instead, and end it with {@link #finish}. If the future was
   * cancelled or timed out meanwhile, the nodes are given back at once.
   */
  CompletableFuture<Allocation> allocate(JobSpec spec);

  /** Finds a job again. */
  CompletableFuture<Job> find(JobId job);

  /** Finds a step of a job's latest attempt again. */
  CompletableFuture<Step> find(StepId step);

  /** Adds a step to a running job, and completes when it has its id. It may still wait for CPUs. */
  CompletableFuture<Step> start(JobId job, StepSpec spec);

  /** Ends a running allocation: as COMPLETED if the status is success, else as FAILED. */
  CompletableFuture<Void> finish(JobId job, ExitStatus status);

  /** Starts a job's {@link JobSpec#lease()} afresh. Refused once the job is ending. */
  CompletableFuture<Void> renew(JobId job);

  /** Sends a signal, once, to the processes of every step of a job, batch included. */
  CompletableFuture<Void> signal(JobId job, Signal signal);

  /** Sends a signal, once, to the processes of a step. */
  CompletableFuture<Void> signal(StepId step, Signal signal);

  /** Begins to end a job. Harmless if it is ending or has ended. */
  CompletableFuture<Void> cancel(JobId job);

  /**
   * Begins to end a step. Its job goes on, unless this is the batch step. Harmless if it has ended,
   * but NOT_FOUND once it is forgotten.
   */
  CompletableFuture<Void> cancel(StepId step);

  /** Keeps a pending job from starting. */
  CompletableFuture<Void> hold(JobId job);

  /** Lets a held job start. */
  CompletableFuture<Void> release(JobId job);

  /** Ends a job's present attempt, if it has one, and queues it again. Not for allocations. */
  CompletableFuture<Void> requeue(JobId job);

  /**
   * As {@link #requeue}, for a job that asks for it itself. It ends only the attempt that has this
   * many {@linkplain JobInfo#restarts() restarts}, and does nothing once that one has been
   * requeued, so it is harmless to repeat. It is refused if the job has ended or was cancelled.
   */
  default CompletableFuture<Void> requeueAttempt(JobId job, int restarts) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("requeueAttempt"));
  }

  /**
   * This scheduler, for a host that only passes on what its jobs ask for, as for their {@code
   * srun}. Reasons then name the job itself where they would name the host application.
   */
  default Scheduler forJobs() {
    return this;
  }

  /** A snapshot of a job. */
  CompletableFuture<JobInfo> job(JobId job);

  /** A snapshot of a step. */
  CompletableFuture<StepInfo> step(StepId step);

  /** A snapshot of a node. */
  CompletableFuture<NodeInfo> node(String name);

  /**
   * A page of jobs. A spec that has an environment, a script or an input is {@linkplain
   * JobSpec#isAbridged() abridged}, unless the query asks for {@linkplain JobQuery#withWholeSpecs()
   * whole specs}.
   */
  CompletableFuture<Page<JobInfo>> jobs(JobQuery query);

  /** A page of nodes. */
  CompletableFuture<Page<NodeInfo>> nodes(NodeQuery query);

  /** What a job is waiting for, or how it ended. */
  CompletableFuture<Explanation> why(JobId job);

  /** What a step is waiting for, or how it ended. */
  CompletableFuture<Explanation> why(StepId step);

  /** What a node is doing, or why it takes no work. */
  CompletableFuture<Explanation> why(String node);

  /**
   * Everything but running work that has waited at least this long: the 1,000 oldest first. A store
   * that fails comes before them, however briefly it has failed.
   */
  CompletableFuture<List<Wait>> waits(Duration atLeast);

  /** The cluster in numbers. It costs a look at each node and array, however long the queue is. */
  CompletableFuture<Statistics> statistics();

  /** Delivers every event from now on. */
  Subscription subscribe(ClusterListener listener);

  /**
   * Delivers the events after this {@link Event#cursor()}, or all for 0. The last 65,536 are kept.
   */
  Subscription subscribe(long afterCursor, ClusterListener listener);

  /** The {@link Event#cursor()} of the latest event, or 0 before the first. */
  CompletableFuture<Long> eventCursor();

  /**
   * Reads the output that a step sends to {@link Redirect#stream()}, from its start. May be called
   * before the step starts and until {@link ClusterConfig#outputRetention()} after it ends, once.
   *
   * <p>The reader is called on the callback executor, one chunk at a time, in order for each task
   * and channel. While it blocks, the tasks are held back. If it throws, the future fails and the
   * rest is discarded. The future completes when the step has ended and all its output was read.
   *
   * <p>It fails with NO_RESULT if the step never starts or is a function that does not complete,
   * and with REQUEUED if the program's job is requeued: ask again for the next attempt. A host that
   * has restarted may ask again too, and gets what its earlier reader had not consumed.
   */
  CompletableFuture<Void> output(StepId step, Consumer<? super OutputChunk> reader);

  /**
   * All of a step's streamed standard output, task after task, up to 64 MiB: for a function, its
   * result. If a program's job is requeued, this gives the output of its final attempt. It fails as
   * {@link #output} does, and also if an earlier reader has taken a part.
   */
  CompletableFuture<byte[]> readOutput(StepId step);

  /** Opens the input of a step that takes it from {@link Redirect#stream()}. Once for each step. */
  CompletableFuture<TaskInput> input(StepId step);

  /**
   * Makes a reservation. Refused if its name is taken, if it overlaps another, or if running jobs
   * may last into it and it does not ignore them. There may be 10,000 at a time.
   */
  CompletableFuture<Void> reserve(Reservation reservation);

  /** Ends a reservation now. Its running jobs go on, and its pending ones are cancelled. */
  CompletableFuture<Void> cancelReservation(String name);

  /** The reservations that have not ended, in order of creation. */
  CompletableFuture<List<Reservation>> reservations();

  /** The standing of each user who has jobs or recent usage, the first to be served first. */
  CompletableFuture<List<FairShare>> fairShares();

  /** Adds a node. It takes work as soon as its agent has registered. */
  CompletableFuture<Void> addNode(NodeSpec spec);

  /**
   * Drains the nodes of a host list and removes each when it is empty. Jobs still there after
   * {@code grace} are ended as if the node had failed. Completes when all are removed.
   */
  CompletableFuture<Void> retire(String hostList, Duration grace);

  /** As {@link #drain(String, String, String)}, by the author {@code administrator}. */
  default CompletableFuture<Void> drain(String hostList, String reason) {
    return drain(hostList, "administrator", reason);
  }

  /** Places this author's hold on nodes: running jobs go on, and no new ones start. */
  CompletableFuture<Void> drain(String hostList, String author, String reason);

  /** As {@link #drain(String, String)}, but marks the nodes as broken: {@link NodeFlag#FAIL}. */
  CompletableFuture<Void> fail(String hostList, String reason);

  /**
   * Lifts this author's hold, and no other. Fails with {@code WRONG_STATE} if none of the nodes has
   * one.
   */
  CompletableFuture<Void> undrain(String hostList, String author);

  /** Sets nodes DOWN at once. Their jobs are requeued or fail. */
  CompletableFuture<Void> down(String hostList, String reason);

  /**
   * Lifts every hold but that of a retirement or a pending reboot, and lets DOWN nodes back once
   * they are heard again.
   */
  CompletableFuture<Void> resume(String hostList);

  /**
   * Asks for each node to be rebooted through its {@link dev.muster.api.spi.HookPoint#REBOOT} hook
   * when it has no jobs. Unkillable processes and hung hooks do not hold that up. Replaces a
   * request that is still waiting; refused for a node that is off, is already rebooting or has no
   * such hook.
   */
  CompletableFuture<Void> reboot(String hostList, RebootSpec spec);

  /**
   * Withdraws requests to reboot, and the holds that came with them. Refused once one is issued.
   */
  CompletableFuture<Void> cancelReboot(String hostList);

  /** Switches nodes off, each when it has no jobs. They take no new ones meanwhile. */
  CompletableFuture<Void> powerDown(String hostList);

  /** Switches nodes on, or withdraws {@link #powerDown}. One that is going off comes on after. */
  CompletableFuture<Void> powerUp(String hostList);

  /**
   * Replaces the configuration, on the controller and every node, and gives the new version. One
   * that this cluster cannot run is refused whole. Deadlines that are already set stay as they are.
   */
  default CompletableFuture<Long> reconfigure(ClusterConfig config) {
    return reconfigure(config, List.of());
  }

  /**
   * As {@link #reconfigure(ClusterConfig)}, and in the same stroke adds these nodes, or gives those
   * that exist their new spec. A node keeps its jobs and holds, so it cannot shrink below what its
   * jobs have. Other nodes stay as they are.
   */
  CompletableFuture<Long> reconfigure(ClusterConfig config, List<NodeSpec> nodes);

  /**
   * Has the controller refuse these keys for good, and end their connections. Agents do the same as
   * soon as they hear of it, with a new version of the configuration. Jobs that the holders have
   * submitted stay. It is harmless to repeat.
   *
   * <p>It is refused whole if the transport {@linkplain dev.muster.api.spi.Transport#revoke has no
   * keys}, if a revocation is dated more than a day ahead, or beyond 10,000 holders in all.
   */
  default CompletableFuture<Void> revoke(List<Revocation> revocations) {
    return CompletableFuture.failedFuture(new UnsupportedOperationException("revoke"));
  }
}
