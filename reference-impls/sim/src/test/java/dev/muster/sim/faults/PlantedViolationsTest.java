package dev.muster.sim.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.muster.sim.logging.LoggedErrors;
import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Shows that each check of the fault simulator can fire, by the stories that have a {@link Plant}.
 */
class PlantedViolationsTest {
  private static final JavaClasses PACKAGE =
      ArchConfiguration.withThreadLocalScope(
          settings -> {
            settings.setResolveMissingDependenciesFromClassPath(false);
            return new ClassFileImporter().importPackagesOf(World.class);
          });

  /** The lines by which the planted violations were reported, as {@code Class:line}. */
  private final Set<String> fired = new HashSet<>();

  @TestFactory
  Stream<DynamicTest> eachCheckFiresOnItsPlantAndOnlyThen() {
    Stream<DynamicTest> plants =
        PACKAGE.stream()
            .flatMap(type -> type.getMethods().stream())
            .filter(method -> method.isAnnotatedWith(Plant.class))
            .sorted(Comparator.comparing(JavaMethod::getFullName))
            .map(
                method ->
                    dynamicTest(
                        method.getOwner().getSimpleName() + "." + method.getName(),
                        () -> tellBothWays(method.reflect())));
    return Stream.concat(
        plants, Stream.of(dynamicTest("every check has a plant", this::noCheckIsLeftOut)));
  }

  private void tellBothWays(Method plant) throws ReflectiveOperationException {
    PlantedStory clean = tell(plant, false);
    assertThat(Bugs.unexplained(LoggedErrors.take())).isEmpty();
    assertThat(clean.world.violations).as(() -> "without the plant\n" + ending(clean)).isEmpty();

    PlantedStory planted = tell(plant, true);
    LoggedErrors.take(); // A cluster that is lied to may complain.
    String message = plant.getAnnotation(Plant.class).value();
    Pattern pattern =
        Pattern.compile(Pattern.quote(message).replace("*", "\\E.*\\Q"), Pattern.DOTALL);
    List<PlantedStory.Finding> expected =
        planted.findings.stream()
            .filter(found -> pattern.matcher(found.message()).matches())
            .toList();
    assertThat(expected)
        .withFailMessage(
            () ->
                "expected \""
                    + message
                    + "\" among "
                    + planted.world.violations
                    + "\n"
                    + ending(planted))
        .isNotEmpty();
    expected
        .get(0)
        .stack()
        .forEach(call -> fired.add(call.getClassName() + ":" + call.getLineNumber()));
  }

  private void noCheckIsLeftOut() {
    JavaMethod violation = PACKAGE.get(World.class).getMethod("violation", String.class);
    List<String> checks =
        checks(violation)
            .map(call -> call.getOriginOwner().getName() + ":" + call.getLineNumber())
            .toList();

    assertThat(checks).isNotEmpty();
    assertThat(checks)
        .as("the checks that no @Plant has made fire")
        .filteredOn(check -> !fired.contains(check))
        .isEmpty();
    assertThat(PACKAGE.get(Invariant.class).getAllSubclasses())
        .as("the invariants that no @Plant has made fire")
        .filteredOn(
            type -> !type.isEquivalentTo(Chronicle.class)) // It only keeps records for the others.
        .filteredOn(type -> fired.stream().noneMatch(line -> line.startsWith(type.getName() + ":")))
        .isEmpty();
  }

  /**
   * The calls that report a violation. Where an invariant or the recovery reports through a private
   * method, each call of that method is a check too.
   */
  private static Stream<JavaMethodCall> checks(JavaCodeUnit reporter) {
    return reporter.getCallsOfSelf().stream()
        .map(JavaMethodCall.class::cast)
        .filter(call -> !call.getOriginOwner().getName().startsWith(PlantedStory.class.getName()))
        .flatMap(
            call ->
                Stream.concat(
                    Stream.of(call),
                    isHelper(call.getOrigin()) ? checks(call.getOrigin()) : Stream.empty()));
  }

  private static boolean isHelper(JavaCodeUnit method) {
    JavaClass owner = method.getOwner();
    return method.getModifiers().contains(JavaModifier.PRIVATE)
        && (owner.isAssignableTo(Invariant.class) || owner.isEquivalentTo(Recovery.class));
  }

  private static PlantedStory tell(Method plant, boolean planted)
      throws ReflectiveOperationException {
    PlantedStory story =
        (PlantedStory) plant.getDeclaringClass().getDeclaredConstructor().newInstance();
    story.planted = planted;
    plant.invoke(story);
    story.finish();
    return story;
  }

  private static String ending(PlantedStory story) {
    String timeline = story.cluster.timeline();
    return timeline.substring(Math.max(0, timeline.length() - 4000));
  }
}
