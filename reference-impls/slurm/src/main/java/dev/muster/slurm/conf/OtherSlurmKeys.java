package dev.muster.slurm.conf;

/** Keys, present and past, that Slurm knows and that mean nothing here. */
final class OtherSlurmKeys {
  static final String CLUSTER =
      """
      AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost
      AccountingStorageHost AccountingStorageLoc AccountingStorageParameters AccountingStoragePass
      AccountingStoragePort AccountingStorageTRES AccountingStorageType AccountingStorageUser
      AccountingStoreFlags AccountingStoreJobComment AcctGatherEnergyType AcctGatherFilesystemType
      AcctGatherInfinibandType AcctGatherInterconnectType AcctGatherNodeFreq AcctGatherProfileType
      AllowSpecResourcesUsage AuthAltParameters AuthAltTypes AuthInfo AuthType BackupAddr
      BackupController BatchStartTimeout BcastExclude BcastParameters BurstBufferParameters
      BurstBufferType CacheGroups CertgenParameters CertgenType CertmgrParameters CertmgrType
      CheckpointType CliFilterParameters CliFilterPlugins CommunicationParameters CompleteWait
      ControlAddr ControlMachine CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType
      DataParserParameters DebugFlags DefaultStorageHost DefaultStorageLoc DefaultStoragePass
      DefaultStoragePort DefaultStorageType DefaultStorageUser DefCpuPerGPU DefMemPerGPU
      DefMemPerNode DependencyParameters DisableRootJobs EioTimeout EnforcePartLimits EpilogMsgTime
      EpilogSlurmctld ExtSensorsFreq ExtSensorsType FairShareDampeningFactor FastSchedule
      FederationParameters FirstJobId GetEnvTimeout GpuFreqDef GresTypes GroupUpdateForce
      GroupUpdateTime HashPlugin HealthCheckNodeState HttpParserType
      InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType
      JobCheckpointDir JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPort JobCompType
      JobCompUser JobContainerType JobCredentialPrivateKey JobCredentialPublicCertificate
      JobFileAppend JobSubmitPlugins KeepAliveTime LaunchParameters LaunchType Layouts Licenses
      LogTimeFormat MailDomain MailProg MaxArraySize MaxDBDMsgs MaxJobId MaxMemPerCPU MaxMemPerNode
      MCSParameters MCSPlugin MemLimitEnforce MessageTimeout MetricsType
      MpiDefault MpiParams MsgAggregationParams NamespaceType OverTimeLimit PluginDir
      PlugStackConfig PowerParameters PowerPlugin PreemptExemptTime PreemptMode PreemptParameters
      PreemptType PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife
      PriorityFavorSmall PriorityFlags PriorityMaxAge PriorityParameters
      PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType PriorityUsageResetPeriod
      PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize
      PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES PrivateData PrologSlurmctld
      PropagatePrioProcess PropagateResourceLimits PropagateResourceLimitsExcept ReconfigFlags
      RequeueExit RequeueExitHold ResumeFailProgram ResumeRate ResvEpilog ResvOverRun ResvProlog
      RoutePlugin SallocDefaultCommand SbcastParameters SchedulerAuth SchedulerParameters
      SchedulerPort SchedulerRootFilter SchedulerTimeSlice SchedulerType ScronParameters SelectType
      SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldLogFile
      SlurmctldParameters SlurmctldPidFile SlurmctldPlugstack SlurmctldPrimaryOffProg
      SlurmctldPrimaryOnProg SlurmctldSyslogDebug SlurmdDebug SlurmdLogFile
      SlurmdParameters SlurmdPidFile SlurmdSyslogDebug SlurmdUser
      SlurmSchedLogFile SlurmSchedLogLevel SlurmUser SrunEpilog SrunPortRange SrunProlog
      SuspendExcParts SuspendExcStates SuspendRate SwitchParameters SwitchType
      TaskEpilog TaskPlugin TaskPluginParam TaskProlog TCPTimeout TLSParameters TLSType TmpFS
      TopologyParam TopologyPlugin TrackWCKey UrlParserType UsePAM VSizeFactor WaitTime
      X11Parameters
      """;

  static final String NODE =
      """
      BcastAddr Comment CoreSpecCount CpuBind CpuSpecList Extra Gres MemSpecLimit
      Parameters Reason RestrictedCoresPerGPU SuspendTime TmpDisk Topology
      TRESWeights Weight
      """;

  static final String PARTITION =
      """
      AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefaultTime DefCpuPerGPU
      DefMemPerCPU DefMemPerGPU DefMemPerNode DenyAccounts DenyQos DisableRootJobs Exclusive
      ExclusiveTopo ExclusiveUser GraceTime Hidden LLN MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU
      MaxMemPerNode MaxNodes MaxTime MinNodes OverSubscribe OverTimeLimit PowerDownOnIdle
      PreemptMode Priority PriorityJobFactor PriorityTier QOS ReqResv ResumeTimeout RootOnly
      SelectTypeParameters Shared SuspendTime SuspendTimeout Topology TRESBillingWeights
      """;

  private OtherSlurmKeys() {}
}
