package dev.muster.testkit;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Deque;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;

/**
 * What all contracts share. Extend one of its subclasses, and implement the one abstract method.
 *
 * <p>Each check makes a new plugin, calls it as Muster would, and afterwards closes it if it is
 * {@link AutoCloseable}. The checks are not API: a later release may add, rename or tighten them.
 */
public abstract class Contract {
  private final Deque<AutoCloseable> toClose = new ConcurrentLinkedDeque<>();

  @SuppressWarnings("NullAway.Init") // JUnit sets it.
  @TempDir
  Path scratch;

  Contract() {}

  /** How long each call to the plugin, and each wait for it, may take: by default 30 s. */
  protected Duration patience() {
    return Duration.ofSeconds(30);
  }

  /**
   * For a plugin on a virtual clock: what moves that clock forward. The contract then moves it in
   * place of waiting, and makes one call at a time. By default time is real.
   */
  protected Optional<Consumer<Duration>> virtualTime() {
    return Optional.empty();
  }

  /** Checks to skip, by the names that JUnit reports, such as one that a new release has added. */
  protected Set<String> skippedChecks() {
    return Set.of();
  }

  /** Returns something that the plugin needs, and closes it after the check, latest first. */
  protected final <T extends AutoCloseable> T closeAfterCheck(T resource) {
    toClose.push(resource);
    return resource;
  }

  @BeforeEach
  final void skipIfAskedTo(TestInfo check) {
    String name = check.getTestMethod().orElseThrow().getName();
    assumeFalse(skippedChecks().contains(name), "skippedChecks() names it");
  }

  @AfterEach
  final void closeWhatTheCheckMade() {
    Rule rule = rule("Whatever a check has made must close without an error.");
    AssertionError first = null;
    for (AutoCloseable resource; (resource = toClose.poll()) != null; ) {
      try {
        rule.run("Cleaning up", resource::close);
      } catch (AssertionError e) {
        if (first == null) {
          first = e;
        } else {
          first.addSuppressed(e);
        }
      }
    }
    if (first != null) {
      throw first;
    }
  }

  final Rule rule(String text) {
    return new Rule(text, new Pace(patience(), virtualTime()));
  }

  /** Calls the author's factory. */
  final <T> T make(String factory, Callable<T> call) {
    T plugin = rule("It must give a plugin that is ready for use.").call(factory, call);
    closeIfCloseable(plugin);
    return plugin;
  }

  final void closeIfCloseable(Object plugin) {
    if (plugin instanceof AutoCloseable resource) {
      closeAfterCheck(resource);
    }
  }

  /** Closes a plugin before its check ends, and not again after it. */
  final void closeNow(Object plugin) {
    if (plugin instanceof AutoCloseable resource && toClose.remove(resource)) {
      rule("Closing must free what the plugin holds.").run("close()", resource::close);
    }
  }
}
