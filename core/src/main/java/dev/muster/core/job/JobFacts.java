package dev.muster.core.job;

import dev.muster.api.HostList;
import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.core.journal.Fact;
import dev.muster.core.journal.Journal;
import dev.muster.core.journal.Recovered;
import dev.muster.core.loop.Machine;
import dev.muster.core.protocol.Codec;
import dev.muster.core.protocol.Fields;
import dev.muster.core.protocol.Footprint;
import dev.muster.core.protocol.JobOutline;
import dev.muster.core.protocol.Moments;
import dev.muster.core.tree.NodeSet;
import dev.muster.core.wire.WireReader;
import dev.muster.core.wire.WireWriter;
import java.util.BitSet;
import java.util.Optional;

/** Writes jobs and their attempts to the journal, and reads them back. */
final class JobFacts {
  private static final Codec<Verdict> VERDICT =
      Codec.record(
          (verdict, out) -> {
            Fields.putEnum(out, verdict.state());
            out.putString(verdict.reason()).putBoolean(verdict.nodeFault());
          },
          in -> new Verdict(Fields.getEnum(in, JobState.class), in.getString(), in.getBoolean()));

  private JobFacts() {}

  static void saveSpec(JobMachine job, Journal journal) {
    journal.put(
        Fact.Kind.JOB_SPEC.of(job.id.value()),
        out -> {
          Codec.JOB_SPEC.write(job.spec, out);
          Codec.INSTANT.write(job.submitTime, out);
        });
  }

  /** What never changes, and may be large. */
  static void savePlacement(Attempt attempt, Journal journal) {
    JobOutline outline = attempt.outline();
    journal.put(
        Fact.Kind.ATTEMPT.of(outline.id().value()),
        out -> {
          out.putLong(outline.attempt())
              .putRecord(outline.footprint()::write)
              .putBoolean(outline.awaitsProlog());
          out.putInts(attempt.shares().stream().mapToInt(share -> share.node().index()).toArray());
          Codec.INSTANT.write(attempt.startTime, out);
        });
  }

  static void save(JobMachine job, Machine machine, Journal journal) {
    journal.put(
        Fact.Kind.JOB.of(job.id.value()),
        out -> {
          Fields.putEnum(out, job.state);
          Moments.put(out, machine, job.stateSince);
          Codec.TEXT
              .optional()
              .write(
                  Optional.ofNullable(job.reason),
                  out.putBoolean(job.held).putInt(job.restarts).putInt(job.faults));
          Codec.INSTANT.optional().write(Optional.ofNullable(job.endTime), out);
          Fields.putEnum(out, job.wish);
          VERDICT.write(job.cancellation, out);
          putDeadline(out, machine, job.backOffUntil > machine.now() ? job.backOffUntil : 0);
          Fields.putOptional(
              out,
              Optional.ofNullable(job.attempt),
              attempt -> out.putRecord(fields -> write(attempt, machine, fields)));
        });
  }

  static void erase(JobMachine job, Journal journal) {
    journal.remove(Fact.Kind.JOB_SPEC.of(job.id.value()));
    journal.remove(Fact.Kind.JOB.of(job.id.value()));
    job.history.erase();
    if (job.attempt != null) {
      erase(job.attempt, journal);
    }
  }

  static void erase(Attempt attempt, Journal journal) {
    journal.remove(Fact.Kind.ATTEMPT.of(attempt.outline().id().value()));
    attempt.steps.erase();
  }

  static JobMachine restore(Jobs jobs, Recovered stored, JobId id, WireReader in) {
    Machine machine = jobs.machine;
    WireReader submission = stored.get(Fact.Kind.JOB_SPEC.of(id.value()));
    JobMachine job =
        new JobMachine(jobs, id, Codec.JOB_SPEC.read(submission), Codec.INSTANT.read(submission));
    job.state = Fields.getEnum(in, JobState.class);
    job.stateSince = Moments.getPast(in, machine);
    job.held = in.getBoolean();
    job.restarts = in.getInt();
    job.faults = in.getInt();
    job.reason = Codec.TEXT.optional().read(in).orElse(null);
    job.endTime = Codec.INSTANT.optional().read(in).orElse(null);
    job.wish = Fields.getEnum(in, JobMachine.Wish.class);
    job.cancellation = VERDICT.read(in);
    job.backOffUntil = getDeadline(in, machine);
    job.attempt = in.getBoolean() ? readAttempt(jobs, job, stored, in.getRecord()) : null;
    job.history.restore(stored);
    return job;
  }

  private static void write(Attempt attempt, Machine machine, WireWriter out) {
    Codec.STATUS.optional().write(attempt.exitStatus, out);
    VERDICT.optional().write(Optional.ofNullable(attempt.verdict), out);
    putDeadline(out, machine, attempt.limitAt);
    Codec.INSTANT.write(attempt.lastStamp, out.putBytes(attempt.awaitedPrologs.toByteArray()));
    out.putInt(attempt.steps.nextNumber());
  }

  private static Attempt readAttempt(Jobs jobs, JobMachine job, Recovered stored, WireReader in) {
    WireReader placement = stored.get(Fact.Kind.ATTEMPT.of(job.id.value()));
    JobOutline outline =
        new JobOutline(
            placement.getLong(),
            job.id,
            job.restarts,
            job.spec,
            Footprint.read(placement.getRecord()),
            placement.getBoolean());
    NodeSet nodes = NodeSet.of(placement.getInts());
    Attempt attempt =
        new Attempt(
            jobs,
            job,
            outline,
            nodes,
            HostList.parse(outline.footprint().hosts()),
            Codec.INSTANT.read(placement));
    for (int rank = 0; rank < nodes.size() && !job.state.isEnded(); rank++) {
      attempt
          .shares()
          .add(
              jobs.fleet
                  .table()
                  .reclaim(outline, attempt, rank, nodes.node(rank), attempt.hosts.get(rank)));
    }
    attempt.exitStatus = Codec.STATUS.optional().read(in);
    attempt.verdict = VERDICT.optional().read(in).orElse(null);
    attempt.limitAt = getDeadline(in, jobs.machine);
    attempt.awaitedPrologs.or(BitSet.valueOf(in.getBytes()));
    attempt.lastStamp = Codec.INSTANT.read(in);
    attempt.steps.restore(stored, in.getInt(), attempt.verdict != null);
    return attempt;
  }

  /** 0 stands for none. */
  private static void putDeadline(WireWriter out, Machine machine, long deadline) {
    out.putBoolean(deadline != 0);
    if (deadline != 0) {
      Moments.put(out, machine, deadline);
    }
  }

  private static long getDeadline(WireReader in, Machine machine) {
    return in.getBoolean() ? Moments.getDeadline(in, machine) : 0;
  }
}
