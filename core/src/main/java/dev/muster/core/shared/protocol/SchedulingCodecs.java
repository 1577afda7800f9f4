package dev.muster.core.shared.protocol;

import dev.muster.api.Dependency;
import dev.muster.api.HostList;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.MemoryRules;
import dev.muster.api.Partition;
import dev.muster.api.PriorityFactor;
import dev.muster.api.Quota;
import dev.muster.api.Reservation;
import dev.muster.api.Resource;
import dev.muster.api.SchedulingConfig;
import dev.muster.api.TimeWarning;
import dev.muster.core.shared.wire.Codec;
import dev.muster.core.shared.wire.WireReader;
import dev.muster.core.shared.wire.WireWriter;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;

/** Encodes what scheduling goes by. Decoding goes through the API's builders and their limits. */
public final class SchedulingCodecs {
  public static final Codec<List<Resource>> RESOURCES =
      new Codec<>(SchedulingCodecs::putResource, SchedulingCodecs::getResource).list();
  public static final Codec<Reservation> RESERVATION =
      Codec.record(SchedulingCodecs::putReservation, SchedulingCodecs::getReservation);
  static final Codec<SchedulingConfig> CONFIG =
      Codec.record(SchedulingCodecs::putConfig, SchedulingCodecs::getConfig);

  private static final Codec<String[]> NAMES = Codec.STRINGS.as(List::of, SchedulingCodecs::array);
  private static final Codec<List<Partition>> PARTITIONS =
      Codec.fields(SchedulingCodecs::partition).list();
  private static final Codec<Optional<String>> MAYBE_TEXT = Codec.TEXT.optional();
  private static final Codec<Quota> QUOTA =
      Codec.record(SchedulingCodecs::putQuota, SchedulingCodecs::getQuota);

  private static final Codec<MemoryRules> MEMORY =
      Codec.record(
          (rules, out) ->
              out.putBoolean(rules.counted())
                  .putLong(rules.maxPerCpuMb().orElse(0))
                  .putLong(rules.maxPerNodeMb().orElse(0)),
          in ->
              MemoryRules.defaults()
                  .counted(in.getBoolean())
                  .maxPerCpuMb(in.getLong())
                  .maxPerNodeMb(in.getLong()));

  private SchedulingCodecs() {}

  /** The part of a job's spec that says when and where it may run. */
  static void putTerms(JobSpec spec, Dependency dependency, WireWriter out) {
    Fields.putStrings(out, spec.partitions());
    MAYBE_TEXT.write(spec.account(), out);
    RESOURCES.write(spec.licenses(), out);
    MAYBE_TEXT.write(spec.reservation(), out);
    Codec.INSTANT.optional().write(spec.beginTime(), out);
    out.putString(dependency.conditions().isEmpty() ? "" : dependency.toString());
    MAYBE_TEXT.write(spec.array().map(JobArray::toString), out);
    Fields.putOptional(
        out,
        spec.warning(),
        warning -> {
          Codecs.SIGNAL.write(warning.signal(), out.putBoolean(warning.forBatchStep()));
          Codec.DURATION.write(warning.before(), out);
        });
  }

  static void getTerms(WireReader in, JobSpec.Builder spec) {
    spec.partitions(getNames(in));
    MAYBE_TEXT.read(in).ifPresent(spec::account);
    RESOURCES.read(in).forEach(license -> spec.license(license.name(), license.count()));
    MAYBE_TEXT.read(in).ifPresent(spec::reservation);
    Codec.INSTANT.optional().read(in).ifPresent(spec::beginTime);
    spec.dependency(Dependency.parse(in.getString()));
    MAYBE_TEXT.read(in).map(JobArray::parse).ifPresent(spec::array);
    if (in.getBoolean()) {
      spec.warning(
          in.getBoolean()
              ? TimeWarning.toBatchStep(Codecs.SIGNAL.read(in), Codec.DURATION.read(in))
              : TimeWarning.toSteps(Codecs.SIGNAL.read(in), Codec.DURATION.read(in)));
    }
  }

  private static void putResource(Resource resource, WireWriter out) {
    out.putString(resource.name()).putString(resource.type().orElse("")).putLong(resource.count());
  }

  private static Resource getResource(WireReader in) {
    String name = in.getString();
    String type = in.getString();
    return type.isEmpty() ? Resource.of(name, in.getLong()) : Resource.of(name, type, in.getLong());
  }

  private static void putReservation(Reservation reservation, WireWriter out) {
    Codec.INSTANT.write(reservation.start(), out.putString(reservation.name()));
    Codec.DURATION.write(Duration.between(reservation.start(), reservation.end()), out);
    Fields.putStrings(out.putString(reservation.nodes().toString()), reservation.users());
    Fields.putStrings(out, reservation.accounts());
    out.putBoolean(reservation.isMaintenance()).putBoolean(reservation.ignoresJobs());
    RESOURCES.write(reservation.licenses(), out);
  }

  private static Reservation getReservation(WireReader in) {
    Reservation.Builder reservation =
        Reservation.of(in.getString(), Codec.INSTANT.read(in), Codec.DURATION.read(in))
            .nodes(in.getString())
            .users(getNames(in))
            .accounts(getNames(in))
            .maintenance(in.getBoolean())
            .ignoreJobs(in.getBoolean());
    RESOURCES.read(in).forEach(license -> reservation.license(license.name(), license.count()));
    return reservation.build();
  }

  private static void putConfig(SchedulingConfig config, WireWriter out) {
    MAYBE_TEXT.write(
        config.policy(), out.putInt(config.backfillDepth()).putBoolean(config.favorSmall()));
    Codec.DURATION.write(config.maxAge(), out);
    Codec.DURATION.write(config.usageHalfLife(), out);
    Codec.DURATION.write(config.starvationLimit(), out);
    QUOTA.write(config.defaultUser(), out);
    RESOURCES.write(config.licenses(), out);
    PARTITIONS.write(config.partitions(), out);
    Fields.putList(
        out,
        Arrays.stream(PriorityFactor.values()).filter(factor -> config.weight(factor) > 0).toList(),
        (factor, fields) -> fields.putString(factor.name()).putInt(config.weight(factor)));
    Fields.putList(
        out,
        config.users().entrySet(),
        (user, fields) -> QUOTA.write(user.getValue(), fields.putString(user.getKey())));
    Fields.putList(
        out,
        config.accounts().entrySet(),
        (account, fields) -> {
          QUOTA.write(account.getValue(), fields.putString(account.getKey()));
          Fields.putStrings(fields, config.members(account.getKey()));
        });
    MEMORY.write(config.memory(), out);
    Codec.DURATION.write(config.preemptExemptTime(), out);
    Codec.DURATION.write(config.overTimeLimit(), out);
    Codec.INTS.write(List.copyOf(config.requeueExitCodes()), out);
    Codec.INTS.write(List.copyOf(config.requeueHoldExitCodes()), out);
    out.putLong(config.firstJobId());
  }

  private static SchedulingConfig getConfig(WireReader in) {
    SchedulingConfig.Builder config =
        SchedulingConfig.builder().backfillDepth(in.getInt()).favorSmall(in.getBoolean());
    MAYBE_TEXT.read(in).ifPresent(config::policy);
    config
        .maxAge(Codec.DURATION.read(in))
        .usageHalfLife(Codec.DURATION.read(in))
        .starvationLimit(Codec.DURATION.read(in))
        .defaultUser(QUOTA.read(in));
    RESOURCES.read(in).forEach(license -> config.license(license.name(), license.count()));
    PARTITIONS.read(in).forEach(config::partition);
    forEachRecord(
        in, fields -> config.weight(Fields.getEnum(fields, PriorityFactor.class), fields.getInt()));
    forEachRecord(in, fields -> config.user(fields.getString(), QUOTA.read(fields)));
    forEachRecord(
        in, fields -> config.account(fields.getString(), QUOTA.read(fields), getNames(fields)));
    if (in.hasMore()) {
      config
          .memory(MEMORY.read(in))
          .preemptExemptTime(Codec.DURATION.read(in))
          .overTimeLimit(Codec.DURATION.read(in))
          .requeueExitCodes(Codec.INTS.read(in))
          .requeueHoldExitCodes(Codec.INTS.read(in))
          .firstJobId(in.getLong());
    }
    return config.build();
  }

  private static Partition partition(dev.muster.core.shared.wire.Fields<Partition> f) {
    String name = f.text(Partition::name);
    return f.builder(() -> Partition.named(name))
        .flag(Partition::isDefault, Partition.Builder::isDefault)
        .field(Codec.of(Partition.State.class), Partition::state, Partition.Builder::state)
        .int32(Partition::minNodes, Partition.Builder::minNodes)
        .int32(
            partition -> partition.maxNodes().orElse(HostList.MAX_SIZE),
            Partition.Builder::maxNodes)
        .int32(Partition::tier, Partition.Builder::tier)
        .int32(Partition::priorityFactor, Partition.Builder::priorityFactor)
        .field(
            Codec.of(Partition.Preemption.class),
            Partition::preemption,
            Partition.Builder::preemption)
        .field(Codec.DURATION, Partition::graceTime, Partition.Builder::graceTime)
        .field(NAMES, partition -> array(partition.accounts()), Partition.Builder::accounts)
        .optional(
            Codec.TEXT,
            partition -> partition.nodes().map(HostList::toString),
            Partition.Builder::nodes)
        .optional(Codec.DURATION, Partition::maxTime, Partition.Builder::maxTime)
        .optional(Codec.DURATION, Partition::defaultTime, Partition.Builder::defaultTime)
        .added()
        .field(
            NAMES,
            partition -> array(partition.deniedAccounts()),
            Partition.Builder::deniedAccounts)
        .field(NAMES, partition -> array(partition.features()), Partition.Builder::features)
        .optional(MEMORY, Partition::memory, Partition.Builder::memory)
        .optional(Codec.DURATION, Partition::overTimeLimit, Partition.Builder::overTimeLimit)
        .optional(Codec.DURATION, Partition::suspendTime, Partition.Builder::suspendTime)
        .build(Partition.Builder::build);
  }

  private static String[] array(Collection<String> names) {
    return names.toArray(String[]::new);
  }

  private static void putQuota(Quota quota, WireWriter out) {
    out.putInt(quota.shares());
    for (OptionalInt limit :
        List.of(quota.maxRunningJobs(), quota.maxUnfinishedJobs(), quota.maxCpus())) {
      out.putBoolean(limit.isPresent());
      limit.ifPresent(out::putInt);
    }
    RESOURCES.write(quota.maxResources(), out);
  }

  private static Quota getQuota(WireReader in) {
    Quota quota = Quota.unlimited().shares(in.getInt());
    quota = in.getBoolean() ? quota.maxRunningJobs(in.getInt()) : quota;
    quota = in.getBoolean() ? quota.maxUnfinishedJobs(in.getInt()) : quota;
    quota = in.getBoolean() ? quota.maxCpus(in.getInt()) : quota;
    for (Resource most : RESOURCES.read(in)) {
      quota = quota.maxResource(most);
    }
    return quota;
  }

  private static String[] getNames(WireReader in) {
    return Fields.getStrings(in).toArray(String[]::new);
  }

  private static void forEachRecord(WireReader in, Consumer<WireReader> read) {
    for (int i = in.getCount(); i > 0; i--) {
      read.accept(in.getRecord());
    }
  }
}
