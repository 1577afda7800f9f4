package dev.muster.cli;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContext;
import org.junit.jupiter.api.extension.ClassTemplateInvocationContextProvider;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;

/** The JUnit extension behind {@link OnPresets}. */
final class Presets implements ClassTemplateInvocationContextProvider {
  private static final Namespace OURS = Namespace.create(Presets.class);

  @Override
  public boolean supportsClassTemplate(ExtensionContext context) {
    return true;
  }

  @Override
  public boolean mayReturnZeroClassTemplateInvocationContexts(ExtensionContext context) {
    return true;
  }

  @Override
  public Stream<ClassTemplateInvocationContext> provideClassTemplateInvocationContexts(
      ExtensionContext context) {
    String only = System.getProperty("preset");
    return Stream.of(context.getRequiredTestClass().getAnnotation(OnPresets.class).value())
        .filter(preset -> only == null || preset == Preset.valueOf(only.toUpperCase(Locale.ROOT)))
        .map(Half::new);
  }

  /** A class's tests on one preset. */
  private record Half(Preset preset)
      implements ClassTemplateInvocationContext, BeforeEachCallback, AfterEachCallback {
    @Override
    public String getDisplayName(int index) {
      return preset.name().toLowerCase(Locale.ROOT);
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public void beforeEach(ExtensionContext context) throws Exception {
      // JUnit closes what is in the root's store when this JVM has run its last test.
      SharedCluster cluster =
          context
              .getRoot()
              .getStore(OURS)
              .getOrComputeIfAbsent(preset, SharedCluster::new, SharedCluster.class);
      Story story = new Story(cluster);
      context.getStore(OURS).put(Story.class, story);
      for (Field field :
          ReflectionSupport.findFields(
              context.getRequiredTestClass(),
              any -> any.getType() == Story.class,
              HierarchyTraversalMode.TOP_DOWN)) {
        field.set(context.getRequiredTestInstance(), story);
      }
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
      context
          .getStore(OURS)
          .get(Story.class, Story.class)
          .end(context.getExecutionException().orElse(null));
    }
  }
}
