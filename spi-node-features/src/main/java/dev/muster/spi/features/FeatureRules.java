package dev.muster.spi.features;

import dev.muster.api.Constraint;
import dev.muster.api.HostList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Which changeable features each node is offered, and under what conditions. Immutable, and plain
 * data, so that the controller can consult it for every placement. At most 1,024 features.
 */
public final class FeatureRules {
  private static final int MAX_FEATURES = 1024;
  private static final FeatureRules NONE = builder().build();

  private final Set<String> features;
  private final Set<String> everywhere;
  private final Map<String, Set<String>> nodesByFeature = new HashMap<>();
  private final Set<String> rebootless;
  private final List<List<String>> exclusive;
  private final Set<String> users;

  private FeatureRules(Builder from) {
    features = Collections.unmodifiableSet(new LinkedHashSet<>(from.features));
    everywhere = Set.copyOf(from.everywhere);
    from.nodesByFeature.forEach((feature, nodes) -> nodesByFeature.put(feature, Set.copyOf(nodes)));
    rebootless = Set.copyOf(from.rebootless);
    exclusive = List.copyOf(from.exclusive);
    users = Set.copyOf(from.users);
  }

  /** No feature is changeable. */
  public static FeatureRules none() {
    return NONE;
  }

  /** Starts with no features, which every user may ask for. */
  public static Builder builder() {
    return new Builder();
  }

  /** Every changeable feature. */
  public Set<String> features() {
    return features;
  }

  /** The changeable features that this node could have. */
  public Set<String> available(String node) {
    Set<String> offered = new LinkedHashSet<>(features);
    offered.removeIf(
        feature ->
            !everywhere.contains(feature)
                && !nodesByFeature.getOrDefault(feature, Set.of()).contains(node));
    return Collections.unmodifiableSet(offered);
  }

  /** Whether making this feature active takes a reboot. */
  public boolean needsReboot(String feature) {
    return !rebootless.contains(feature);
  }

  /** Those of these features that exclude each other; empty if a node can have them all. */
  public List<String> conflict(Set<String> wanted) {
    return exclusive.stream()
        .map(group -> group.stream().filter(wanted::contains).toList())
        .filter(clash -> clash.size() > 1)
        .findFirst()
        .orElse(List.of());
  }

  /** Whether this user's jobs may cause a change. Others get only what is already active. */
  public boolean mayChange(String user) {
    return users.isEmpty() || users.contains(user);
  }

  /** Collects the rules. A bad one throws {@link IllegalArgumentException}. */
  public static final class Builder {
    private final Set<String> features = new LinkedHashSet<>();
    private final Set<String> everywhere = new HashSet<>();
    private final Map<String, Set<String>> nodesByFeature = new HashMap<>();
    private final Set<String> rebootless = new TreeSet<>();
    private final List<List<String>> exclusive = new ArrayList<>();
    private final Set<String> users = new HashSet<>();

    private Builder() {}

    /** Offers a feature on every node. */
    public Builder offer(String feature) {
      everywhere.add(declare(feature));
      return this;
    }

    /** Offers a feature on the nodes of a host list. */
    public Builder offer(String feature, String hostList) {
      nodesByFeature
          .computeIfAbsent(declare(feature), unused -> new HashSet<>())
          .addAll(HostList.parse(hostList));
      return this;
    }

    /** Says that an offered feature takes effect with no reboot. */
    public Builder rebootless(String feature) {
      rebootless.add(feature);
      return this;
    }

    /** Says that a node has at most one of these. A job that needs two is refused. */
    public Builder mutuallyExclusive(String... features) {
      exclusive.add(Arrays.stream(features).distinct().toList());
      return this;
    }

    /**
     * Lets only these users cause changes, and jobs that name no user, which are the host's own.
     */
    public Builder allowUsers(String... names) {
      Collections.addAll(users, names);
      return this;
    }

    /** The rules. */
    public FeatureRules build() {
      for (String feature : rebootless) {
        if (!features.contains(feature)) {
          throw new IllegalArgumentException(
              "feature " + feature + " is rebootless, but is not offered");
        }
      }
      return new FeatureRules(this);
    }

    private String declare(String feature) {
      if (!Constraint.parse(feature).features().equals(Set.of(feature))) {
        throw new IllegalArgumentException('"' + feature + "\" is not the name of one feature");
      }
      if (features.add(feature) && features.size() > MAX_FEATURES) {
        throw new IllegalArgumentException(
            "there are more than the limit of " + MAX_FEATURES + " features");
      }
      return feature;
    }
  }
}
