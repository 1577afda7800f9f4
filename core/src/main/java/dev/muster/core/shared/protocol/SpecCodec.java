package dev.muster.core.shared.protocol;

import dev.muster.api.Dependency;
import dev.muster.api.Distribution;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.Program;
import dev.muster.api.RebootSpec;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.StepSpec;
import dev.muster.api.WorkSpec;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireException;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntConsumer;

/** Encodes specs. Decoding goes through their builders, so it checks the same limits. */
public final class SpecCodec {
  private static final byte[] EMPTY_SCRIPT = {'#', '!'};
  private static final List<ResourceLimit> LIMITS = List.of(ResourceLimit.values());

  private SpecCodec() {}

  /** The spec without its script, input, arguments, environment and dependency. */
  public static JobSpec outline(JobSpec spec) {
    WireWriter out = new WireWriter();
    putJobOutline(out, spec);
    return getJob(new WireReader(out.toBytes()));
  }

  /** Leaves out the bulky parts, which the job's steps carry to the nodes that need them. */
  static void putJobOutline(WireWriter out, JobSpec spec) {
    putJob(out, spec, outline(spec.program()), Map.of(), Dependency.NONE);
  }

  public static void putJob(WireWriter out, JobSpec spec) {
    putJob(out, spec, spec.program(), spec.environment(), spec.dependency());
  }

  private static void putJob(
      WireWriter out,
      JobSpec spec,
      Program program,
      Map<String, String> environment,
      Dependency dependency) {
    out.putRecord(work -> putWork(work, spec, program, environment));
    Fields.putOptional(out, spec.user(), out::putString);
    out.putInt(spec.priority())
        .putBoolean(spec.exclusive())
        .putString(spec.constraint().toString());
    Fields.putOptional(out, spec.requeue(), out::putBoolean);
    out.putBoolean(spec.held()).putBoolean(spec.waitAllNodes());
    Fields.putOptional(out, spec.lease(), lease -> Fields.putDuration(out, lease));
    Fields.putOptional(out, spec.key(), out::putString);
    SchedulingCodecs.putTerms(spec, dependency, out);
    Fields.putOptional(out, spec.runAsUser(), out::putBoolean);
  }

  public static JobSpec getJob(WireReader in) {
    JobSpec.Builder spec = getWork(in.getRecord(), JobSpec::of);
    if (in.getBoolean()) {
      spec.user(in.getString());
    }
    spec.priority(in.getInt()).exclusive(in.getBoolean()).constraint(in.getString());
    if (in.getBoolean()) {
      spec.requeue(in.getBoolean());
    }
    spec.held(in.getBoolean()).waitAllNodes(in.getBoolean());
    if (in.getBoolean()) {
      spec.lease(Fields.getDuration(in));
    }
    if (in.getBoolean()) {
      spec.key(in.getString());
    }
    SchedulingCodecs.getTerms(in, spec);
    if (in.hasMore() && in.getBoolean()) {
      spec.runAsUser(in.getBoolean());
    }
    return spec.build();
  }

  public static void putStep(WireWriter out, StepSpec spec) {
    out.putRecord(work -> putWork(work, spec, spec.program(), spec.environment()));
    out.putBoolean(spec.exact()).putBoolean(spec.overlap()).putInt(spec.skippedNodes());
    Fields.putOptional(out, spec.killOnBadExit(), out::putBoolean);
    Fields.putOptional(out, spec.maxWait(), wait -> Fields.putDuration(out, wait));
    out.putInt(spec.inputRank().orElse(-1) + 1).putInt(spec.requiredRestarts().orElse(-1) + 1);
    Fields.putOptional(out, spec.key(), out::putString);
  }

  public static StepSpec getStep(WireReader in) {
    StepSpec.Builder spec = getWork(in.getRecord(), StepSpec::of);
    spec.exact(in.getBoolean()).overlap(in.getBoolean()).skipNodes(in.getInt());
    if (in.getBoolean()) {
      spec.killOnBadExit(in.getBoolean());
    }
    if (in.getBoolean()) {
      spec.maxWait(Fields.getDuration(in));
    }
    ifPositive(in.getInt(), rank -> spec.inputRank(rank - 1));
    ifPositive(in.getInt(), attempt -> spec.requireRestarts(attempt - 1));
    if (in.hasMore() && in.getBoolean()) {
      spec.key(in.getString());
    }
    return spec.build();
  }

  public static void putNode(WireWriter out, NodeSpec spec) {
    out.putString(spec.name()).putInt(spec.cpus()).putInt((int) spec.memoryMb().orElse(0));
    Fields.putStrings(out, spec.features());
    Fields.putMap(out, spec.attributes());
    SchedulingCodecs.RESOURCES.write(spec.resources(), out.putBoolean(spec.startsPoweredDown()));
    Codec.INTS.write(spec.gpuIndexes(), out);
    Codec.DURATION.optional().write(spec.suspendTime(), out);
  }

  public static NodeSpec getNode(WireReader in) {
    NodeSpec.Builder spec = NodeSpec.named(in.getString()).cpus(in.getInt());
    ifPositive(in.getInt(), spec::memoryMb);
    spec.features(Fields.getStrings(in).toArray(String[]::new));
    Fields.getMap(in).forEach(spec::attribute);
    spec.startsPoweredDown(in.getBoolean());
    SchedulingCodecs.RESOURCES.read(in).forEach(spec::resource);
    if (in.hasMore()) {
      spec.gpuIndexes(Codec.INTS.read(in));
      Codec.DURATION.optional().read(in).ifPresent(spec::suspendTime);
    }
    return spec.build();
  }

  static void putReboot(RebootSpec spec, WireWriter out) {
    Fields.putEnum(out.putBoolean(spec.isAsap()).putString(spec.reason()), spec.nextState());
  }

  static RebootSpec getReboot(WireReader in) {
    return (in.getBoolean() ? RebootSpec.asap() : RebootSpec.whenIdle())
        .reason(in.getString())
        .nextState(Fields.getEnum(in, RebootSpec.NextState.class));
  }

  private static void putWork(
      WireWriter out, WorkSpec spec, Program program, Map<String, String> environment) {
    putProgram(out, program);
    out.putString(spec.name()).putInt(spec.minNodes().orElse(0)).putInt(spec.maxNodes().orElse(0));
    out.putInt(spec.tasks().orElse(0)).putInt(spec.tasksPerNode().orElse(0));
    out.putInt(spec.cpusPerTask().orElse(0)).putBoolean(spec.overcommit());
    out.putLong(spec.memoryPerNodeMb().orElse(-1) + 1)
        .putLong(spec.memoryPerCpuMb().orElse(-1) + 1);
    out.putInt(spec.distribution().map(Distribution::ranksPerTurn).orElse(0));
    Fields.putOptional(out, spec.timeLimit(), limit -> Fields.putDuration(out, limit));
    out.putString(spec.requiredNodes().toString()).putString(spec.excludedNodes().toString());
    out.putBoolean(spec.inheritsEnvironment());
    Fields.putMap(out, environment);
    Fields.putOptional(out, spec.directory(), out::putString);
    Fields.putOptional(out, spec.tracker(), out::putString);
    putRedirect(out, spec.input());
    putRedirect(out, spec.output());
    Fields.putOptional(out, spec.error(), error -> putRedirect(out, error));
    Fields.putMap(out, spec.attributes());
    SchedulingCodecs.RESOURCES.write(spec.resourcesPerNode(), out);
    SchedulingCodecs.RESOURCES.write(spec.resourcesPerTask(), out);
    SchedulingCodecs.RESOURCES.write(spec.resources(), out);
    out.putInt(spec.umask().orElse(-1) + 1).putBoolean(spec.inheritsResourceLimits());
    out.putInt(spec.resourceLimits().size());
    // The commonest value, UNLIMITED, wraps round to 0 and so takes one byte.
    spec.resourceLimits()
        .forEach(
            (limit, value) ->
                out.putInt(LIMITS.indexOf(limit)).putLong((value + 1) & Long.MAX_VALUE));
    out.putBoolean(spec.output().overwrites());
    spec.error().ifPresent(error -> out.putBoolean(error.overwrites()));
  }

  private static void getLimits(WireReader in, WorkSpec.Builder<?> spec) {
    ifPositive(in.getInt(), mask -> spec.umask(mask - 1));
    if (!in.getBoolean()) {
      spec.clearResourceLimits();
    }
    for (int left = in.getCount(); left > 0; left--) {
      int limit = in.getInt();
      long value = (in.getLong() - 1) & Long.MAX_VALUE;
      if (limit < 0 || limit >= LIMITS.size()) {
        throw new WireException("Unknown ResourceLimit: " + limit);
      }
      spec.resourceLimit(LIMITS.get(limit), value);
    }
  }

  private static <B extends WorkSpec.Builder<B>> B getWork(
      WireReader in, Function<Program, B> begin) {
    B spec = begin.apply(getProgram(in)).name(in.getString());
    int minNodes = in.getInt();
    ifPositive(in.getInt(), maxNodes -> spec.nodes(minNodes, maxNodes));
    ifPositive(in.getInt(), spec::tasks);
    ifPositive(in.getInt(), spec::tasksPerNode);
    ifPositive(in.getInt(), spec::cpusPerTask);
    spec.overcommit(in.getBoolean());
    long perNode = in.getLong() - 1;
    long perCpu = in.getLong() - 1;
    if (perNode >= 0) {
      spec.memoryPerNodeMb(perNode);
    } else if (perCpu >= 0) {
      spec.memoryPerCpuMb(perCpu);
    }
    ifPositive(in.getInt(), size -> spec.distribution(Distribution.plane(size)));
    if (in.getBoolean()) {
      spec.timeLimit(Fields.getDuration(in));
    }
    spec.requireNodes(in.getString()).excludeNodes(in.getString());
    if (!in.getBoolean()) {
      spec.clearEnvironment();
    }
    spec.environment(Fields.getMap(in));
    if (in.getBoolean()) {
      spec.directory(in.getString());
    }
    if (in.getBoolean()) {
      spec.tracker(in.getString());
    }
    spec.input(getRedirect(in));
    Redirect output = getRedirect(in);
    Optional<Redirect> error = in.getBoolean() ? Optional.of(getRedirect(in)) : Optional.empty();
    Fields.getMap(in).forEach(spec::attribute);
    SchedulingCodecs.RESOURCES.read(in).forEach(spec::resourcePerNode);
    SchedulingCodecs.RESOURCES.read(in).forEach(spec::resourcePerTask);
    SchedulingCodecs.RESOURCES.read(in).forEach(spec::resource);
    if (in.hasMore()) {
      getLimits(in, spec);
    }
    spec.output(getOverwriting(in, output));
    error.ifPresent(file -> spec.error(getOverwriting(in, file)));
    return spec;
  }

  private static Program outline(Program program) {
    byte[] bytes = program.kind() == Program.Kind.SCRIPT ? EMPTY_SCRIPT : new byte[0];
    return program(program.kind(), program.name(), List.of(), bytes);
  }

  private static void putProgram(WireWriter out, Program program) {
    Fields.putEnum(out, program.kind());
    out.putString(program.name());
    Fields.putStrings(out, program.arguments());
    out.putBytes(program.bytes());
  }

  private static Program getProgram(WireReader in) {
    return program(
        Fields.getEnum(in, Program.Kind.class),
        in.getString(),
        Fields.getStrings(in),
        in.getBytes());
  }

  private static Program program(
      Program.Kind kind, String name, List<String> arguments, byte[] bytes) {
    return switch (kind) {
      case NONE -> Program.none();
      case COMMAND -> Program.command(name, arguments);
      case SCRIPT -> Program.script(bytes, arguments);
      case FUNCTION -> Program.function(name, bytes);
    };
  }

  private static void putRedirect(WireWriter out, Redirect redirect) {
    Fields.putEnum(out, redirect.kind());
    out.putString(redirect.path());
  }

  private static Redirect getRedirect(WireReader in) {
    Redirect.Kind kind = Fields.getEnum(in, Redirect.Kind.class);
    String path = in.getString();
    return switch (kind) {
      case DISCARD -> Redirect.discard();
      case INHERIT -> Redirect.inherit();
      case STREAM -> Redirect.stream();
      case FILE -> Redirect.file(path);
      case APPEND -> Redirect.append(path);
    };
  }

  private static Redirect getOverwriting(WireReader in, Redirect file) {
    return in.hasMore() && in.getBoolean() ? Redirect.overwrite(file.path()) : file;
  }

  private static void ifPositive(int value, IntConsumer set) {
    if (value > 0) {
      set.accept(value);
    }
  }
}
