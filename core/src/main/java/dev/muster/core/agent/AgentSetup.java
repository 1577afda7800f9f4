package dev.muster.core.agent;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.StateStore;
import dev.muster.core.agent.work.NodePlugins;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What an agent is built from. */
public record AgentSetup(
    String node,
    String bootId,
    NodePlugins plugins,
    @Nullable StateStore store,
    @Nullable NodeSpec offer,
    Runnable configured,
    Consumer<String> refused) {}
