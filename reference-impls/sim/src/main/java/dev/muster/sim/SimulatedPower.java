package dev.muster.sim;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.Power;
import dev.muster.api.spi.PowerRequest;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Switches simulated machines off and on, with programs that run beside the controller. It refuses
 * a deposed controller, as {@link PowerRequest#epoch()} advises.
 */
record SimulatedPower(
    Workspace workspace,
    Function<String, SimulatedNode> nodes,
    Function<PowerRequest, SimulatedHook> suspends,
    Function<PowerRequest, SimulatedHook> resumes)
    implements Power {

  @Override
  public CompletionStage<?> suspend(PowerRequest request) {
    SimulatedHook plan = suspends.apply(request);
    return run(Observation.Call.SUSPEND, request, plan, node -> node.switchOff(plan.switching));
  }

  @Override
  public CompletionStage<?> resume(PowerRequest request) {
    SimulatedHook plan = resumes.apply(request);
    return run(Observation.Call.RESUME, request, plan, node -> node.switchOn(plan.switching));
  }

  private CompletionStage<?> run(
      Observation.Call call,
      PowerRequest request,
      SimulatedHook plan,
      Consumer<SimulatedNode> effect) {
    List<String> names = request.nodes().stream().map(NodeSpec::name).toList();
    if (names.stream().map(nodes).anyMatch(node -> node.powerEpoch > request.epoch())) {
      throw new IllegalStateException("a later controller has switched " + request.nodeNames());
    }
    names.stream().map(nodes).forEach(node -> node.powerEpoch = request.epoch());
    return new HookProcess(
            workspace,
            plan,
            stage -> names.forEach(name -> workspace.recorder.call(stage.ofCall, name, call, "")),
            () -> names.stream().map(nodes).forEach(effect))
        .start(request);
  }
}
