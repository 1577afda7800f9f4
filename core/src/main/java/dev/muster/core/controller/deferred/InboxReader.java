package dev.muster.core.controller.deferred;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.muster.api.JobId;
import dev.muster.api.JobSpec;
import dev.muster.api.SchedulerException;
import dev.muster.api.spi.Inbox;
import dev.muster.api.spi.InboxAnswer;
import dev.muster.api.spi.InboxEntry;
import dev.muster.core.shared.journal.Fact;
import dev.muster.core.shared.journal.Journal;
import dev.muster.core.shared.journal.Recovered;
import dev.muster.core.shared.journal.Seal;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Plugins;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.protocol.Codecs;
import dev.muster.core.shared.protocol.SpecPart;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes one job of each entry of an {@link Inbox}. An entry's answer is a fact from the commit that
 * has its job until the inbox has the answer. So at every moment the journal or the inbox knows
 * that the entry was taken.
 */
public final class InboxReader {
  private static final Logger LOG = LoggerFactory.getLogger(InboxReader.class);

  // No more is read while so much is in hand.
  private static final int MAX_TAKEN = 1024;
  private static final int MAX_BYTES = 8 << 20;

  private static final Codec<InboxAnswer> ANSWER =
      Codec.fields(
          f -> {
            UUID id =
                new UUID(
                    f.fixed64(answer -> answer.id().getMostSignificantBits()),
                    f.fixed64(answer -> answer.id().getLeastSignificantBits()));
            Optional<JobId> job = f.optional(Codecs.JOB_ID, InboxAnswer::job);
            return job.isPresent()
                ? InboxAnswer.queued(id, job.get())
                : InboxAnswer.refused(
                    id, f.field(Codecs.REFUSAL, answer -> answer.refusal().orElseThrow()));
          });

  private final Machine machine;
  private final Journal journal;
  private final Submitter submitter;
  private final Inbox inbox;

  /** The entries that are being submitted, are postponed, or whose answers the inbox may lack. */
  private final Set<UUID> taken = new HashSet<>();

  private final List<InboxAnswer> toTell = new ArrayList<>();
  private long bytesInHand;
  private boolean mayHaveMore;
  private boolean reading;
  private boolean telling;
  private boolean failing;

  public InboxReader(
      Machine machine, Journal journal, Submitter submitter, Inbox inbox, Recovered stored) {
    this.machine = machine;
    this.journal = journal;
    this.submitter = submitter;
    this.inbox = inbox;
    stored.forEach(Fact.Kind.INBOX_ANSWER, ANSWER, (fact, answer) -> toTell.add(answer));
    toTell.forEach(answer -> taken.add(answer.id()));
  }

  public static JobSpec decode(byte[] bytes) {
    try {
      return Seal.open(Codecs.JOB_SPEC, bytes);
    } catch (WireException e) {
      throw new SchedulerException(
          SchedulerException.Code.INVALID, "the submission cannot be read: " + e.getMessage());
    }
  }

  public void start() {
    Loop loop = machine.loop();
    insist(Plugins.blocking(() -> inbox.watch(() -> loop.post(this::wake))), done -> {});
    tell();
  }

  private void wake() {
    mayHaveMore = true;
    read();
  }

  private void read() {
    if (reading || !mayHaveMore || taken.size() >= MAX_TAKEN || bytesInHand >= MAX_BYTES) {
      return;
    }
    reading = true;
    mayHaveMore = false;
    // An entry may be answered and let go during the read, which must still leave it out.
    Set<UUID> except = Set.copyOf(taken);
    this.<List<Submission>>insist(
        () -> completedFuture(readOffLoop(except)),
        found -> {
          found.stream().filter(next -> taken.add(next.id)).forEachOrdered(Submission::begin);
          reading = false;
          if (found.size() == 1) {
            // A lone entry seldom has others behind it, so the look for them follows its commit.
            machine.whenStored(() -> machine.loop().post(this::wake));
          }
          mayHaveMore |= found.size() > 1;
          read();
        });
  }

  private List<Submission> readOffLoop(Set<UUID> except) throws IOException {
    return inbox.read(except).stream()
        .filter(entry -> !except.contains(entry.id()))
        .map(Submission::new)
        .toList();
  }

  private void tell() {
    if (telling || toTell.isEmpty()) {
      return;
    }
    telling = true;
    List<InboxAnswer> answers = List.copyOf(toTell);
    toTell.clear();
    insist(
        Plugins.blocking(() -> inbox.answer(answers)),
        done -> {
          for (InboxAnswer answer : answers) {
            journal.remove(factOf(answer.id()));
            taken.remove(answer.id());
          }
          telling = false;
          tell();
          read();
        });
  }

  /** Repeats a call until it succeeds. */
  private <T> void insist(Plugins.Work<T> work, Consumer<T> then) {
    machine
        .plugins()
        .callWithin(
            machine.config().pluginTimeout(),
            work,
            outcome -> {
              T value = outcome.value();
              if (value == null && !failing) {
                LOG.warn("The inbox fails, and its submissions wait: {}", outcome.error());
              }
              failing = value == null;
              if (value == null) {
                machine.loop().after(machine.config().retryInterval(), () -> insist(work, then));
              } else {
                then.accept(value);
              }
            });
  }

  private static Fact factOf(UUID id) {
    return Fact.Kind.INBOX_ANSWER.of(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  private final class Submission implements Submitter.Listener {
    private final UUID id;
    private final int bytes;
    private @Nullable JobSpec spec;
    private @Nullable SchedulerException unreadable;

    /** Runs off the loop, which is thus spared decoding the spec and hashing its parts. */
    Submission(InboxEntry entry) {
      id = entry.id();
      bytes = entry.bytes().length;
      try {
        spec = decode(entry.bytes());
        var unused = SpecPart.of(spec);
      } catch (SchedulerException e) {
        unreadable = e;
      }
    }

    void begin() {
      bytesInHand += bytes;
      if (unreadable != null) {
        refused(unreadable);
      } else if (spec != null) {
        var unused = submitter.submit(id, spec, this);
      }
    }

    @Override
    public void queued(JobId job) {
      answer(InboxAnswer.queued(id, job));
    }

    @Override
    public void refused(SchedulerException refusal) {
      String why = Text.line(String.valueOf(refusal.getMessage()));
      LOG.warn("Submission {} of the inbox is refused: {}", id, why);
      answer(InboxAnswer.refused(id, new SchedulerException(refusal.code(), why)));
    }

    @Override
    public void postponed(String why) {
      Runnable again =
          () -> {
            bytesInHand -= bytes;
            taken.remove(id);
            wake();
          };
      machine.loop().after(Submitter.POSTPONEMENT, again);
    }

    private void answer(InboxAnswer answer) {
      bytesInHand -= bytes;
      journal.put(factOf(id), ANSWER, answer);
      machine.whenStored(
          () -> {
            toTell.add(answer);
            machine.loop().post(InboxReader.this::tell);
          });
    }
  }
}
