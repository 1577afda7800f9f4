package dev.muster.cli.client;

import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobState;
import dev.muster.api.Page;
import dev.muster.api.Scheduler;
import dev.muster.api.SchedulerException;
import dev.muster.api.SchedulerException.Code;
import dev.muster.api.spi.Address;
import dev.muster.api.spi.Transport;
import dev.muster.cli.console.Patience;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.plugin.NamedPlugins;
import dev.muster.cli.site.Addresses;
import dev.muster.cli.site.ClusterDirectory;
import dev.muster.core.Client;
import dev.muster.local.SystemClock;
import dev.muster.netty.Credentials;
import dev.muster.slurm.SlurmConf;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * A command's line to the controller. It knows which requests may be repeated, and for how long.
 */
public final class Connection implements AutoCloseable {
  /** The least silence that ends a session, for each controller: more than a dial may take. */
  private static final Duration SILENCE = Duration.ofSeconds(12);

  /** How long a change whose answer was lost is repeated: enough for a standby to take over. */
  /** A query that costs nothing, and that no user is refused. */
  private static final JobQuery PING =
      JobQuery.all()
          .inState(JobState.PENDING)
          .between(JobId.of(Long.MAX_VALUE), JobId.of(Long.MAX_VALUE));

  private static final Duration DOUBT = Duration.ofMinutes(5);

  private static final Duration FOR_EVER = Duration.ofDays(365_000);
  private static final String IN_DOUBT = "the request may or may not have taken effect: ";
  private static final String RENEWAL = "; an administrator can issue another with 'muster cert'";
  private static final long LOOK_MILLIS = 100;
  private static final long GOODBYE_MILLIS = 1000;

  /** Something to ask of the controller. */
  public interface Request<T> extends Function<Scheduler, CompletableFuture<T>> {}

  private final SystemClock clock = new SystemClock();
  private final Credentials credentials;
  private final Addresses addresses;
  private final Duration patience;
  private final Map<InetSocketAddress, String> failedDials = new ConcurrentHashMap<>();
  private final Client client;
  private volatile boolean revoked;

  private Connection(
      Credentials credentials,
      Addresses addresses,
      Optional<Transport> plugin,
      Duration patience,
      Duration silence) {
    this.credentials = credentials;
    this.addresses = addresses;
    this.patience = patience;
    client =
        Client.builder(
                clock,
                plugin.orElseGet(
                    () ->
                        addresses
                            .dialling(credentials)
                            .onControllerUnreachable(failedDials::put)
                            .onRevoked(() -> revoked = true)
                            .build()))
            .timeout(
                Collections.max(
                    List.of(silence, SILENCE.multipliedBy(addresses.controllers().size()))))
            .start();
  }

  /** Connects, or fails when every controller has been tried and the patience is over. */
  public static Connection open(ClusterDirectory directory, Path key, Duration patience)
      throws IOException, InterruptedException {
    return open(directory, key, patience, Duration.ZERO);
  }

  /** What is open on its {@link #scheduler} outlasts a controller's absence of {@code silence}. */
  static Connection open(ClusterDirectory directory, Path key, Duration patience, Duration silence)
      throws IOException, InterruptedException {
    // The command names the cause itself.
    System.getProperties().putIfAbsent("org.slf4j.simpleLogger.log.dev.muster.netty", "error");
    Optional<SlurmConf> conf =
        directory.mayHaveTransportPlugin() ? Optional.of(directory.readConf()) : Optional.empty();
    Addresses addresses = Addresses.of(directory, conf::orElseThrow);
    Credentials credentials = ClusterDirectory.load(key);
    if (credentials.role() != Address.Role.USER
        && credentials.role() != Address.Role.ADMINISTRATOR) {
      throw new IllegalArgumentException(
          key + " is a daemon's key, not a user's or an administrator's");
    }
    if (credentials.expiresSoon() && Instant.now().isBefore(credentials.expiry())) {
      Terminal.warning("your key " + key + " expires at " + credentials.expiry() + RENEWAL);
    }
    Optional<Transport> plugin =
        conf.flatMap(site -> NamedPlugins.transport(site, addressOf(credentials)));
    Connection connection = new Connection(credentials, addresses, plugin, patience, silence);
    connection.read(Connection::ping);
    return connection;
  }

  private static Address addressOf(Credentials client) {
    long instance = ThreadLocalRandom.current().nextLong();
    return client.role() == Address.Role.USER
        ? Address.user(client.name(), instance)
        : Address.administrator(client.name(), instance);
  }

  public Credentials credentials() {
    return credentials;
  }

  /** The name in its certificate. */
  String user() {
    return credentials.name();
  }

  public Scheduler scheduler() {
    return client.scheduler();
  }

  /** A query. */
  public <T> T read(Request<T> request) throws InterruptedException {
    return repeat(request, new Patience(patience), Set.of(Code.UNAVAILABLE));
  }

  /** A change that must not happen twice, so that a lost answer leaves its outcome unknown. */
  <T> T changeOnce(Request<T> request) throws InterruptedException {
    return repeat(request, new Patience(patience), Set.of(Code.UNAVAILABLE), Code.OUTCOME_UNKNOWN);
  }

  /** A change that is harmless to repeat. */
  public <T> T change(Request<T> request) throws InterruptedException {
    try {
      return changeOnce(request);
    } catch (SchedulerException lost) {
      if (lost.code() != Code.OUTCOME_UNKNOWN) {
        throw lost;
      }
      Terminal.warning(
          lost.getMessage() + "; asking again for up to " + DOUBT.toMinutes() + " min");
    }
    try {
      return repeat(request, new Patience(DOUBT), Set.of(Code.UNAVAILABLE, Code.OUTCOME_UNKNOWN));
    } catch (SchedulerException e) {
      throw e.code() == Code.UNAVAILABLE ? inDoubt(String.valueOf(e.getMessage())) : e;
    }
  }

  /** A repeatable request that may wait long, and outlasts any absence of the controller. */
  <T> T follow(Request<T> request) throws InterruptedException {
    while (true) {
      try {
        return await(request.apply(scheduler()), new Patience(patience), Code.UNAVAILABLE);
      } catch (SchedulerException lost) {
        if (lost.code() != Code.UNAVAILABLE && lost.code() != Code.OUTCOME_UNKNOWN) {
          throw lost;
        }
        Terminal.warning(lost.getMessage() + "; waiting for it");
        Thread.sleep(LOOK_MILLIS);
        repeat(Connection::ping, new Patience(FOR_EVER), Set.of(Code.UNAVAILABLE));
        Terminal.note("the controller answers again");
      }
    }
  }

  static CompletableFuture<Page<JobInfo>> ping(Scheduler scheduler) {
    return scheduler.jobs(PING);
  }

  private <T> T repeat(Request<T> request, Patience limit, Set<Code> passing)
      throws InterruptedException {
    return repeat(request, limit, passing, Code.UNAVAILABLE);
  }

  private <T> T repeat(Request<T> request, Patience limit, Set<Code> passing, Code ifUnreachable)
      throws InterruptedException {
    while (true) {
      try {
        return await(request.apply(scheduler()), limit, ifUnreachable);
      } catch (SchedulerException e) {
        if (!passing.contains(e.code()) || limit.isOver()) {
          throw e;
        }
        Thread.sleep(LOOK_MILLIS);
      }
    }
  }

  private <T> T await(CompletableFuture<T> answer, Patience limit, Code ifUnreachable)
      throws InterruptedException {
    while (true) {
      try {
        T value = answer.get(LOOK_MILLIS, TimeUnit.MILLISECONDS);
        failedDials.clear();
        return value;
      } catch (ExecutionException e) {
        throw e.getCause() instanceof SchedulerException refusal
            ? refusal
            : new CompletionException(e.getCause());
      } catch (TimeoutException e) {
        requireValidKey(ifUnreachable);
        if (limit.isOver() && allDialsFailed()) {
          throw ifUnreachable == Code.UNAVAILABLE
              ? new SchedulerException(Code.UNAVAILABLE, unreachable())
              : inDoubt(unreachable());
        }
      }
    }
  }

  /** No controller will answer such a key, however long the command waits. */
  private void requireValidKey(Code ifUnreachable) {
    if (revoked || Instant.now().isAfter(credentials.expiry())) {
      String why =
          "your key "
              + (revoked ? "has been revoked" : "expired at " + credentials.expiry())
              + RENEWAL;
      throw new SchedulerException(
          Code.FORBIDDEN, ifUnreachable == Code.UNAVAILABLE ? why : IN_DOUBT + why);
    }
  }

  private boolean allDialsFailed() {
    return failedDials.keySet().containsAll(addresses.controllers().values());
  }

  private String unreachable() {
    return addresses.controllers().values().stream()
        .map(
            address ->
                Addresses.text(address)
                    + " ("
                    + withoutAddress(failedDials.getOrDefault(address, ""))
                    + ")")
        .collect(Collectors.joining(" or ", "cannot reach the controller at ", ""));
  }

  /** Netty appends the address to the kernel's words. */
  private static String withoutAddress(String cause) {
    return cause.replaceFirst(": \\S*/\\S+$", "");
  }

  private static SchedulerException inDoubt(String why) {
    return new SchedulerException(Code.OUTCOME_UNKNOWN, IN_DOUBT + why);
  }

  /** Frees the controller's session, if that can be done at once. */
  @Override
  public void close() {
    client.disconnect().completeOnTimeout(null, GOODBYE_MILLIS, TimeUnit.MILLISECONDS).join();
    clock.close();
  }
}
