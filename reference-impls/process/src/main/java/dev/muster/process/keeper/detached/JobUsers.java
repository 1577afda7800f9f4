package dev.muster.process.keeper.detached;

import dev.muster.process.linux.Account;
import dev.muster.process.linux.OsException;
import dev.muster.process.threads.Deadline;
import dev.muster.spi.proctrack.StartException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Decides whom a job runs as. The name service is asked about a user once a minute at most. */
public final class JobUsers {
  private static final Duration REMEMBERED = Duration.ofMinutes(1);

  private record Answer(JobUser user, Deadline stale) {}

  private final JobUser own = JobUser.agents();
  private final Map<String, Answer> answers = new ConcurrentHashMap<>();

  public JobUser own() {
    return own;
  }

  /** The user of this name, or throws {@link StartException}. May block. */
  public JobUser named(String name) {
    Answer answer = answers.get(name);
    if (answer == null || answer.stale.hasPassed()) {
      answers.values().removeIf(old -> old.stale.hasPassed());
      answer = new Answer(lookUp(name), Deadline.after(REMEMBERED));
      answers.put(name, answer);
    }
    return answer.user;
  }

  /** Throws {@link StartException} unless this is a user whose uid is not 0. May block. */
  public void refuseRoot(Optional<String> name) {
    if (name.map(this::named).orElse(own).uid() == 0) {
      throw StartException.jobFault(
          "the user "
              + name.orElse("of the agent")
              + " has uid 0 on this node, and only an administrator's job may run as root");
    }
  }

  private JobUser lookUp(String name) {
    Account account;
    try {
      account =
          Account.named(name)
              .orElseThrow(() -> StartException.jobFault("this node has no user named " + name));
    } catch (OsException e) {
      throw StartException.nodeFault("cannot look up the user " + name + ": " + e.text());
    }
    if (account.uid() == own.uid()) {
      return own;
    }
    if (own.uid() != 0) {
      throw StartException.jobFault(
          "cannot run a job of the user "
              + name
              + ": this node's agent runs as uid "
              + own.uid()
              + ", not as root");
    }
    return JobUser.of(account);
  }
}
