package dev.muster.core.controller.job;

import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.core.controller.history.History;
import dev.muster.core.shared.journal.Encoding;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.Fields;
import dev.muster.core.shared.protocol.Footprint;
import dev.muster.core.shared.protocol.JobOutline;
import dev.muster.core.shared.protocol.Moments;
import dev.muster.core.shared.tree.NodeSet;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.BitSet;
import java.util.Optional;

/** Writes jobs and their attempts to the journal, and reads them back. */
final class JobFacts {
  private static final Codec<Optional<Hold>> HOLD = Hold.CODEC.optional();

  private JobFacts() {}

  static void saveSpec(JobMachine job, Journal journal) {
    journal.putLive(Fact.Kind.JOB_SPEC.of(job.id.value()), submission(job));
  }

  private static Encoding submission(JobMachine job) {
    return () ->
        WireWriter.bytesOf(
            out -> {
              Codecs.JOB_SPEC.write(job.spec, out);
              Codec.INSTANT.write(job.submitTime, out);
              out.putLong(job.submissionCursor);
            });
  }

  /** What never changes, and may be large. */
  static void savePlacement(Attempt attempt, Journal journal) {
    JobOutline outline = attempt.outline();
    journal.put(
        Fact.Kind.ATTEMPT.of(outline.id().value()),
        out -> {
          out.putLong(outline.attempt())
              .putString(outline.spec().partitions().stream().findFirst().orElse(""));
          Footprint.CODEC.write(outline.footprint(), out);
          out.putBoolean(outline.awaitsProlog());
          out.putInts(attempt.shares().stream().mapToInt(share -> share.node().index()).toArray());
          Codec.INSTANT.write(attempt.startTime, out);
        });
  }

  static void save(JobMachine job, Journal journal) {
    Fact fact = Fact.Kind.JOB.of(job.id.value());
    if (job.onlyQueues()) {
      journal.putLive(fact, job);
    } else {
      journal.put(fact, job);
    }
  }

  static void write(JobMachine job, Machine machine, WireWriter out) {
    Fields.putEnum(out, job.state);
    Moments.put(out, machine, job.stateSince);
    Codec.TEXT
        .optional()
        .write(
            Optional.ofNullable(job.reason),
            out.putBoolean(job.eligibility.isHeld()).putInt(job.restarts).putInt(job.faults));
    Codec.INSTANT.optional().write(Optional.ofNullable(job.endTime), out);
    Fields.putEnum(out, job.wish);
    Verdict.CODEC.write(job.wishCause, out);
    Moments.putOptional(
        out,
        machine,
        job.eligibility.backOffUntil > machine.now() ? job.eligibility.backOffUntil : 0);
    Fields.putOptional(
        out,
        Optional.ofNullable(job.attempt),
        attempt -> out.putRecord(fields -> write(attempt, fields)));
    Fields.putOptional(
        out,
        Optional.ofNullable(job.eligibility.conditions),
        conditions -> out.putRecord(conditions::write));
    if (job.tasks != null) {
      ArrayTasks tasks = job.tasks;
      out.putRecord(fields -> write(tasks, fields));
    }
    HOLD.write(Optional.ofNullable(job.eligibility.hold), out);
  }

  static void erase(JobMachine job, Journal journal) {
    journal.remove(Fact.Kind.JOB_SPEC.of(job.id.value()));
    journal.remove(Fact.Kind.JOB.of(job.id.value()));
    if (job.history != null) {
      job.history.erase();
    }
    if (job.tasks != null) {
      job.tasks.bits.erase();
    }
    if (job.attempt != null) {
      erase(job.attempt, journal);
    }
  }

  static void erase(Attempt attempt, Journal journal) {
    journal.remove(Fact.Kind.ATTEMPT.of(attempt.outline().id().value()));
    attempt.steps.erase();
  }

  static JobMachine restore(Jobs jobs, Recovered stored, long id, WireReader in) {
    Machine machine = jobs.machine;
    JobMachine job = submitted(jobs, stored, id);
    job.state = Fields.getEnum(in, JobState.class);
    job.stateSince = Moments.getPast(in, machine);
    boolean held = in.getBoolean();
    job.restarts = in.getInt();
    job.faults = in.getInt();
    job.reason = Codec.TEXT.optional().read(in).orElse(null);
    job.endTime = Codec.INSTANT.optional().read(in).orElse(null);
    job.wish = Fields.getEnum(in, JobMachine.Wish.class);
    job.wishCause = Verdict.CODEC.read(in);
    job.eligibility.backOffUntil = Moments.getOptionalDeadline(in, machine);
    job.attempt = in.getBoolean() ? readAttempt(jobs, job, stored, in.getRecord()) : null;
    job.eligibility.conditions = in.getBoolean() ? new Conditions(job).read(in.getRecord()) : null;
    if (job.tasks != null) {
      read(job.tasks, in.getRecord());
      job.tasks.bits.restore(stored);
    }
    if (in.hasMore()) {
      job.eligibility.hold = HOLD.read(in).orElse(null);
    } else if (held) {
      job.eligibility.hold = job.spec.held() ? Hold.OF_SUBMITTER : Hold.OF_UNKNOWN;
    }
    History history = new History(jobs.journal, id);
    history.restore(stored);
    job.history = history.events().isEmpty() ? null : history;
    if (job.onlyQueues()) {
      jobs.journal.restored(Fact.Kind.JOB.of(id), job);
    }
    return job;
  }

  private static void write(Attempt attempt, WireWriter out) {
    Codecs.STATUS.optional().write(attempt.exitStatus, out);
    Verdict.CODEC.optional().write(Optional.ofNullable(attempt.verdict), out);
    out.putRecord(attempt.tenure::write);
    Codec.INSTANT.write(attempt.lastStamp, out.putBytes(attempt.awaitedPrologs.toByteArray()));
    out.putInt(attempt.steps.nextNumber()).putBoolean(attempt.owesControllerProlog);
  }

  private static Attempt readAttempt(Jobs jobs, JobMachine job, Recovered stored, WireReader in) {
    WireReader placement = stored.get(Fact.Kind.ATTEMPT.of(job.id.value()));
    long id = placement.getLong();
    JobSpec spec = Attempt.specIn(placement.getString(), job.spec);
    Footprint footprint = Footprint.CODEC.read(placement);
    boolean awaitsProlog = placement.getBoolean();
    NodeSet nodes = NodeSet.of(placement.getInts());
    JobOutline outline =
        new JobOutline(
            id,
            job.id,
            job.restarts,
            spec,
            footprint,
            awaitsProlog,
            Optional.of(Codec.INSTANT.read(placement)));
    Attempt attempt = new Attempt(jobs, job, outline, nodes, HostList.parse(footprint.hosts()));
    for (int rank = 0; rank < nodes.size() && !job.state.isEnded(); rank++) {
      attempt
          .shares()
          .add(
              jobs.fleet
                  .table()
                  .reclaim(outline, attempt, rank, nodes.node(rank), attempt.hosts.get(rank)));
    }
    attempt.exitStatus = Codecs.STATUS.optional().read(in);
    attempt.verdict = Verdict.CODEC.optional().read(in).orElse(null);
    attempt.tenure.read(in.getRecord());
    attempt.awaitedPrologs.or(BitSet.valueOf(in.getBytes()));
    attempt.lastStamp = Codec.INSTANT.read(in);
    attempt.steps.restore(stored, in.getInt(), attempt.verdict != null);
    attempt.owesControllerProlog = in.hasMore() && in.getBoolean();
    return attempt;
  }

  private static void write(ArrayTasks tasks, WireWriter out) {
    Verdict.CODEC.optional().write(Optional.ofNullable(tasks.worst), out);
    Codecs.STATUS.optional().write(tasks.worstStatus, out);
    Codec.INSTANT.optional().write(Optional.ofNullable(tasks.startTime), out);
  }

  private static void read(ArrayTasks tasks, WireReader in) {
    tasks.worst = Verdict.CODEC.optional().read(in).orElse(null);
    tasks.worstStatus = Codecs.STATUS.optional().read(in);
    tasks.startTime = Codec.INSTANT.optional().read(in).orElse(null);
  }

  /** A task has no spec of its own. */
  private static JobMachine submitted(Jobs jobs, Recovered stored, long id) {
    ArrayTasks siblings = jobs.arrayAround(id);
    if (siblings != null) {
      JobMachine array = siblings.array;
      return new JobMachine(
          jobs,
          array.id.task((int) (id - array.id.value() - 1)),
          array.spec,
          array.submitTime,
          siblings);
    }
    Fact fact = Fact.Kind.JOB_SPEC.of(id);
    WireReader in = stored.get(fact);
    JobMachine job =
        new JobMachine(jobs, JobId.of(id), Codecs.JOB_SPEC.read(in), Codec.INSTANT.read(in), null);
    job.submissionCursor = in.getLong();
    job.specWeight = JobWeights.weigh(job.spec);
    jobs.journal.restored(fact, submission(job));
    return job;
  }
}
