package dev.muster.core.shared.protocol;

import static dev.muster.core.shared.protocol.Codecs.RESOURCES;
import static dev.muster.core.shared.wire.Codec.DURATION;
import static dev.muster.core.shared.wire.Codec.FLAG;
import static dev.muster.core.shared.wire.Codec.INSTANT;
import static dev.muster.core.shared.wire.Codec.INT;
import static dev.muster.core.shared.wire.Codec.INTS;
import static dev.muster.core.shared.wire.Codec.MAP;
import static dev.muster.core.shared.wire.Codec.NANOS;
import static dev.muster.core.shared.wire.Codec.STRINGS;
import static dev.muster.core.shared.wire.Codec.TEXT;
import static java.util.function.Predicate.not;

import com.google.common.primitives.Ints;
import dev.muster.api.CpuBinding;
import dev.muster.api.Dependency;
import dev.muster.api.Distribution;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.JobUpdate;
import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.RebootSpec;
import dev.muster.api.RecurringJob;
import dev.muster.api.Redirect;
import dev.muster.api.Reservation;
import dev.muster.api.ResourceLimit;
import dev.muster.api.Retry;
import dev.muster.api.Signal;
import dev.muster.api.StepSpec;
import dev.muster.api.TerminalSize;
import dev.muster.api.TimeWarning;
import dev.muster.api.WorkSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.Fields;
import dev.muster.core.shared.wire.Setters;
import dev.muster.core.shared.wire.WireException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The layouts of specs. Reading goes through their builders, so it checks the same limits. */
public final class SpecCodec {
  /**
   * Writes a job's spec without its bulky parts, which its steps carry to the nodes that need them.
   */
  static final Codec<JobSpec> OUTLINE = Codec.record(f -> job(f, true));

  /** The attribute that names what a lenient reader has had to leave out of a job's spec. */
  private static final String UNRECOGNIZED = "muster.unrecognized";

  private static final byte[] EMPTY_SCRIPT = {'#', '!'};
  private static final List<ResourceLimit> ALL_LIMITS = List.of(ResourceLimit.values());
  private static final Codec<Program.Kind> PROGRAM_KIND =
      Codec.of(Program.Kind.class, Program.Kind.NONE);
  private static final Codec<Redirect.Kind> REDIRECT_KIND =
      Codec.of(Redirect.Kind.class, Redirect.Kind.DISCARD);
  private static final Codec<RecurringJob.Overlap> OVERLAP =
      Codec.of(RecurringJob.Overlap.class, RecurringJob.Overlap.SKIP);

  public static final Codec<Program> PROGRAM = Codec.fields(f -> program(f, false));
  private static final Codec<Program> PROGRAM_OUTLINE = Codec.fields(f -> program(f, true));
  private static final Codec<Redirect> REDIRECT = Codec.fields(SpecCodec::redirect);
  private static final Codec<TimeWarning> WARNING = Codec.fields(SpecCodec::warning);
  private static final Codec<TerminalSize> TERMINAL_SIZE =
      Codec.fields(
          f -> TerminalSize.of(f.int32(TerminalSize::columns), f.int32(TerminalSize::rows)));
  private static final Codec<CpuBinding> CPU_BINDING = Codec.record(SpecCodec::cpuBinding);
  private static final Codec<Retry> RETRY = Codec.record(SpecCodec::retry);
  public static final Codec<JobArray> ARRAY = TEXT.as(JobArray::toString, JobArray::parse);
  public static final Codec<Dependency> DEPENDENCY =
      TEXT.as(
          on -> on.conditions().isEmpty() ? "" : on.toString(), Dependency::parse, Dependency.NONE);

  /** The commonest value, UNLIMITED, wraps round to 0 and so takes one byte. */
  private static final Codec<Map<Optional<ResourceLimit>, Long>> LIMITS =
      Codec.map(
          INT.as(
              limit -> ALL_LIMITS.indexOf(limit.orElseThrow()), SpecCodec::limit, Optional.empty()),
          Codec.LONG.as(
              value -> (value + 1) & Long.MAX_VALUE, code -> (code - 1) & Long.MAX_VALUE));

  private SpecCodec() {}

  /** The spec without its script, input, arguments, environment and dependency. */
  public static JobSpec outline(JobSpec spec) {
    Program program = spec.program();
    if (!spec.dependency().conditions().isEmpty()) {
      return outline(spec.toBuilder().dependency(Dependency.NONE).build());
    } else if (spec.isAbridged()
        || !spec.environment().isEmpty()
        || program.size() > 0
        || !program.arguments().isEmpty()) {
      return spec.withProgram(outline(program)).withEnvironment(Map.of());
    }
    return spec;
  }

  /** A program of the same kind and name, with no arguments, script or input. */
  public static Program outline(Program program) {
    return switch (program.kind()) {
      case NONE, COMMAND -> program.withArguments(List.of());
      case SCRIPT -> Program.script(EMPTY_SCRIPT, List.of());
      case FUNCTION -> Program.function(program.name(), new byte[0]);
    };
  }

  static JobSpec job(Fields<JobSpec> f, boolean outline) {
    var unused = f.takeUnrecognized(); // It belongs to something before this spec.
    return f.group(work -> work(work, JobSpec::of, outline))
        .optional(TEXT, JobSpec::user, JobSpec.Builder::user)
        .int32(JobSpec::priority, JobSpec.Builder::priority)
        .flag(JobSpec::exclusive, JobSpec.Builder::exclusive)
        .text(spec -> spec.constraint().toString(), JobSpec.Builder::constraint)
        .optional(FLAG, JobSpec::requeue, JobSpec.Builder::requeue)
        .flag(JobSpec::held, JobSpec.Builder::held)
        .flag(JobSpec::waitAllNodes, JobSpec.Builder::waitAllNodes)
        .optional(NANOS, JobSpec::lease, JobSpec.Builder::lease)
        .optional(TEXT, JobSpec::key, JobSpec.Builder::key)
        .names(JobSpec::partitions, JobSpec.Builder::partitions)
        .optional(TEXT, JobSpec::account, JobSpec.Builder::account)
        .each(RESOURCES, JobSpec::licenses, (to, one) -> to.license(one.name(), one.count()))
        .optional(TEXT, JobSpec::reservation, JobSpec.Builder::reservation)
        .optional(INSTANT, JobSpec::beginTime, JobSpec.Builder::beginTime)
        .field(
            DEPENDENCY,
            spec -> outline ? Dependency.NONE : spec.dependency(),
            JobSpec.Builder::dependency)
        .optional(ARRAY, JobSpec::array, JobSpec.Builder::array)
        .optional(WARNING, JobSpec::warning, JobSpec.Builder::warning)
        .added()
        .optional(FLAG, JobSpec::runAsUser, JobSpec.Builder::runAsUser)
        .flag(JobSpec::isAbridged, (to, is) -> is ? to.build().abridged().toBuilder() : to)
        .optional(RETRY, JobSpec::retry, JobSpec.Builder::retry)
        .set(
            f.takeUnrecognized(),
            (to, lacking) -> lacking.map(name -> to.attribute(UNRECOGNIZED, name)).orElse(to))
        .build(JobSpec.Builder::build);
  }

  static JobUpdate update(Fields<JobUpdate> f) {
    return f.builder(JobUpdate::builder)
        .flag(JobUpdate::changesTimeLimit, (to, changes) -> changes ? to.noTimeLimit() : to)
        .optional(NANOS, JobUpdate::timeLimit, JobUpdate.Builder::timeLimit)
        .optional(INT, it -> it.priority().stream().boxed().findAny(), JobUpdate.Builder::priority)
        .names(JobUpdate::partitions, (to, names) -> names.length == 0 ? to : to.partitions(names))
        .optional(INSTANT, JobUpdate::beginTime, JobUpdate.Builder::beginTime)
        .optional(DEPENDENCY, JobUpdate::dependency, JobUpdate.Builder::dependency)
        .intFrom(0, JobUpdate::throttle, JobUpdate.Builder::throttle)
        .added()
        .optional(TEXT, JobUpdate::name, JobUpdate.Builder::name)
        .optional(TEXT, JobUpdate::comment, JobUpdate.Builder::comment)
        .build(JobUpdate.Builder::build);
  }

  static StepSpec step(Fields<StepSpec> f) {
    return f.group(work -> work(work, StepSpec::of, false))
        .flag(StepSpec::exact, StepSpec.Builder::exact)
        .flag(StepSpec::overlap, StepSpec.Builder::overlap)
        .int32(StepSpec::skippedNodes, StepSpec.Builder::skipNodes)
        .optional(FLAG, StepSpec::killOnBadExit, StepSpec.Builder::killOnBadExit)
        .optional(NANOS, StepSpec::maxWait, StepSpec.Builder::maxWait)
        .intFrom(0, StepSpec::inputRank, StepSpec.Builder::inputRank)
        .intFrom(0, StepSpec::requiredRestarts, StepSpec.Builder::requireRestarts)
        .added()
        .optional(TEXT, StepSpec::key, StepSpec.Builder::key)
        .optional(TERMINAL_SIZE, StepSpec::terminal, StepSpec.Builder::terminal)
        .optional(
            CPU_BINDING,
            spec -> Optional.of(spec.cpuBinding()).filter(not(CpuBinding.AUTOMATIC::equals)),
            StepSpec.Builder::cpuBinding)
        .optional(FLAG, StepSpec::pmi, StepSpec.Builder::pmi)
        .build(StepSpec.Builder::build);
  }

  private static <T extends WorkSpec, B extends WorkSpec.Builder<B>> Setters<T, B> work(
      Fields<T> f, Function<Program, B> begin, boolean outline) {
    Program program = f.field(outline ? PROGRAM_OUTLINE : PROGRAM, T::program);
    String name = f.text(T::name);
    int minNodes = f.int32(spec -> spec.minNodes().orElse(0));
    Setters<T, B> work =
        f.builder(() -> begin.apply(program).name(name))
            .intFrom(1, T::maxNodes, (to, maxNodes) -> to.nodes(minNodes, maxNodes))
            .intFrom(1, T::tasks, B::tasks)
            .intFrom(1, T::tasksPerNode, B::tasksPerNode)
            .intFrom(1, T::cpusPerTask, B::cpusPerTask)
            .flag(T::overcommit, B::overcommit)
            .longFrom(0, T::memoryPerNodeMb, B::memoryPerNodeMb)
            .longFrom(0, T::memoryPerCpuMb, B::memoryPerCpuMb)
            .int32(
                spec -> spec.distribution().map(Distribution::ranksPerTurn).orElse(0),
                (to, size) -> size > 0 ? to.distribution(Distribution.plane(size)) : to)
            .optional(NANOS, T::timeLimit, B::timeLimit)
            .text(spec -> spec.requiredNodes().toString(), B::requireNodes)
            .text(spec -> spec.excludedNodes().toString(), B::excludeNodes)
            .flag(T::inheritsEnvironment, (to, inherits) -> inherits ? to : to.clearEnvironment())
            .field(
                MAP,
                spec -> outline || spec.isAbridged() ? Map.of() : spec.environment(),
                B::environment)
            .optional(TEXT, T::directory, B::directory)
            .optional(TEXT, T::tracker, B::tracker)
            .field(REDIRECT, T::input, B::input);
    Redirect output = f.field(REDIRECT, T::output);
    Redirect error = f.optional(REDIRECT, T::error).orElse(null);
    work.entries(MAP, T::attributes, B::attribute)
        .each(RESOURCES, T::resourcesPerNode, B::resourcePerNode)
        .each(RESOURCES, T::resourcesPerTask, B::resourcePerTask)
        .each(RESOURCES, T::resources, B::resource)
        .added()
        .intFrom(0, T::umask, B::umask)
        .flag(T::inheritsResourceLimits, (to, inherits) -> inherits ? to : to.clearResourceLimits())
        .entries(
            LIMITS,
            SpecCodec::limits,
            (to, limit, value) -> limit.map(known -> to.resourceLimit(known, value)).orElse(to))
        .set(variant(f, output), B::output);
    return error == null ? work : work.set(variant(f, error), B::error);
  }

  /** A flag that was added later says that a file is overwritten, or that a stream is a result. */
  private static <T> Redirect variant(Fields<T> f, Redirect plain) {
    if (!f.hasMore() || !f.flag(spec -> plain.overwrites() || plain.isResult())) {
      return plain;
    }
    return plain.path().isEmpty() ? Redirect.result() : Redirect.overwrite(plain.path());
  }

  static NodeSpec node(Fields<NodeSpec> f) {
    String name = f.text(NodeSpec::name);
    return f.builder(() -> NodeSpec.named(name))
        .int32(NodeSpec::cpus, NodeSpec.Builder::cpus)
        .longFrom(1, NodeSpec::memoryMb, NodeSpec.Builder::memoryMb)
        .names(NodeSpec::features, NodeSpec.Builder::features)
        .entries(MAP, NodeSpec::attributes, NodeSpec.Builder::attribute)
        .flag(NodeSpec::startsPoweredDown, NodeSpec.Builder::startsPoweredDown)
        .each(RESOURCES, NodeSpec::resources, NodeSpec.Builder::resource)
        .added()
        .field(INTS, NodeSpec::gpuIndexes, NodeSpec.Builder::gpuIndexes)
        .optional(DURATION, NodeSpec::suspendTime, NodeSpec.Builder::suspendTime)
        .optional(FLAG, NodeSpec::bindsCpus, NodeSpec.Builder::bindCpus)
        .field(INTS, NodeSpec::reservedCpus, NodeSpec.Builder::reservedCpus)
        .build(NodeSpec.Builder::build);
  }

  static RebootSpec reboot(Fields<RebootSpec> f) {
    return (f.flag(RebootSpec::isAsap) ? RebootSpec.asap() : RebootSpec.whenIdle())
        .reason(f.text(RebootSpec::reason))
        .nextState(f.constant(RebootSpec.NextState.class, RebootSpec::nextState));
  }

  static Reservation reservation(Fields<Reservation> f) {
    String name = f.text(Reservation::name);
    Instant start = f.field(INSTANT, Reservation::start);
    Duration length = f.field(DURATION, reservation -> Duration.between(start, reservation.end()));
    return f.builder(() -> Reservation.of(name, start, length))
        .text(reservation -> reservation.nodes().toString(), Reservation.Builder::nodes)
        .names(Reservation::users, Reservation.Builder::users)
        .names(Reservation::accounts, Reservation.Builder::accounts)
        .flag(Reservation::isMaintenance, Reservation.Builder::maintenance)
        .flag(Reservation::ignoresJobs, Reservation.Builder::ignoreJobs)
        .each(RESOURCES, Reservation::licenses, (to, one) -> to.license(one.name(), one.count()))
        .build(Reservation.Builder::build);
  }

  static RecurringJob recurring(Fields<RecurringJob> f) {
    String name = f.text(RecurringJob::name);
    String cron = f.text(RecurringJob::cron);
    JobSpec job = f.field(Codecs.JOB_SPEC, RecurringJob::job);
    return f.builder(() -> RecurringJob.of(name, cron, job))
        .field(TEXT.as(ZoneId::getId, ZoneId::of), RecurringJob::zone, RecurringJob::zone)
        .field(OVERLAP, RecurringJob::overlap, RecurringJob::overlap)
        .int32(RecurringJob::catchUp, RecurringJob::catchUp)
        .build(spec -> spec);
  }

  private static Program program(Fields<Program> f, boolean outline) {
    Program.Kind kind = f.field(PROGRAM_KIND, Program::kind);
    String name = f.text(Program::name);
    List<String> arguments = f.field(STRINGS, program -> outline ? List.of() : program.arguments());
    byte[] least = kind == Program.Kind.SCRIPT ? EMPTY_SCRIPT : new byte[0];
    byte[] bytes =
        f.field(Codec.BYTES, program -> outline || program.size() == 0 ? least : program.bytes());
    return f.make(
        () ->
            switch (kind) {
              case NONE -> Program.none();
              case COMMAND -> Program.command(name, arguments);
              case SCRIPT -> Program.script(bytes, arguments);
              case FUNCTION -> Program.function(name, bytes);
            });
  }

  private static Redirect redirect(Fields<Redirect> f) {
    Redirect.Kind kind = f.field(REDIRECT_KIND, Redirect::kind);
    String path = f.text(Redirect::path);
    return f.make(
        () ->
            switch (kind) {
              case DISCARD -> Redirect.discard();
              case INHERIT -> Redirect.inherit();
              case STREAM -> Redirect.stream();
              case FILE -> Redirect.file(path);
              case APPEND -> Redirect.append(path);
            });
  }

  private static TimeWarning warning(Fields<TimeWarning> f) {
    boolean forBatchStep = f.flag(TimeWarning::forBatchStep);
    Signal signal = f.field(Codecs.SIGNAL, TimeWarning::signal);
    Duration before = f.field(DURATION, TimeWarning::before);
    return forBatchStep
        ? TimeWarning.toBatchStep(signal, before)
        : TimeWarning.toSteps(signal, before);
  }

  private static CpuBinding cpuBinding(Fields<CpuBinding> f) {
    CpuBinding.Kind kind = f.constant(CpuBinding.Kind.class, CpuBinding::kind);
    List<BitSet> masks = f.field(Codec.BITS.list(), CpuBinding::masks);
    CpuBinding.Spread spread = f.constant(CpuBinding.Spread.class, CpuBinding::spread);
    return f.make(() -> CpuBinding.of(kind, masks).spread(spread));
  }

  private static Retry retry(Fields<Retry> f) {
    int times = f.int32(Retry::times);
    Duration first = f.field(NANOS, Retry::firstPause);
    return f.builder(() -> Retry.upTo(times))
        .field(NANOS, Retry::longestPause, (to, longest) -> to.backOff(first, longest))
        .field(Codec.INT_ARRAY, it -> Ints.toArray(it.includedExitCodes()), Retry::onlyOnExitCodes)
        .field(Codec.INT_ARRAY, it -> Ints.toArray(it.excludedExitCodes()), Retry::neverOnExitCodes)
        .names(Retry::includedExceptions, Retry::onlyOnExceptions)
        .names(Retry::excludedExceptions, Retry::neverOnExceptions)
        .flag(Retry::coversTimeout, Retry::onTimeout)
        .flag(Retry::coversOutOfMemory, Retry::onOutOfMemory)
        .build(retry -> retry);
  }

  private static Map<Optional<ResourceLimit>, Long> limits(WorkSpec spec) {
    Map<Optional<ResourceLimit>, Long> limits = new LinkedHashMap<>();
    spec.resourceLimits().forEach((limit, value) -> limits.put(Optional.of(limit), value));
    return limits;
  }

  private static Optional<ResourceLimit> limit(int number) {
    if (number < 0 || number >= ALL_LIMITS.size()) {
      throw WireException.unknown(ResourceLimit.class, "number " + number);
    }
    return Optional.of(ALL_LIMITS.get(number));
  }
}
