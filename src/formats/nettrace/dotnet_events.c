/* The .NET runtime writes its own events without names or fields. Later versions only append fields. */
#include "formats/nettrace/fields.h"

#define METHOD                                                                                                   \
	"MethodID:q ModuleID:q MethodStartAddress:q MethodSize:i MethodToken:i MethodFlags:i MethodNamespace:w " \
	"MethodName:w MethodSignature:w"
#define MODULE "ModuleID:q AssemblyID:q ModuleFlags:i Reserved1:i ModuleILPath:w ModuleNativePath:w"
#define ASSEMBLY "AssemblyID:q AppDomainID:q BindingID:q AssemblyFlags:i FullyQualifiedAssemblyName:w"
#define INSTANCE "ClrInstanceID:h"
#define WORKERS "ActiveWorkerThreadCount:i RetiredWorkerThreadCount:i " INSTANCE

static const struct clew_event_schema schemas[] = {
	{ DOTNET_SAMPLER, DOTNET_SAMPLE, "Thread/Sample", "Type:i" },
	{ DOTNET_RUNTIME, 1, "GC/Start",
	  "Count:i Depth:i Reason:i Type:i " INSTANCE " ClientSequenceNumber:q" },
	{ DOTNET_RUNTIME, 2, "GC/Stop", "Count:i Depth:i " INSTANCE },
	{ DOTNET_RUNTIME, 3, "GC/RestartEEStop", INSTANCE },
	{ DOTNET_RUNTIME, 4, "GC/HeapStats",
	  "GenerationSize0:q TotalPromotedSize0:q GenerationSize1:q TotalPromotedSize1:q GenerationSize2:q "
	  "TotalPromotedSize2:q GenerationSize3:q TotalPromotedSize3:q FinalizationPromotedSize:q "
	  "FinalizationPromotedCount:q PinnedObjectCount:i SinkBlockCount:i GCHandleCount:i " INSTANCE },
	{ DOTNET_RUNTIME, 7, "GC/RestartEEStart", INSTANCE },
	{ DOTNET_RUNTIME, 8, "GC/SuspendEEStop", INSTANCE },
	{ DOTNET_RUNTIME, 9, "GC/SuspendEEStart", "Reason:i Count:i " INSTANCE },
	{ DOTNET_RUNTIME, 10, "GC/AllocationTick",
	  "AllocationAmount:i AllocationKind:i " INSTANCE
	  " AllocationAmount64:q TypeID:p TypeName:w HeapIndex:i Address:p" },
	{ DOTNET_RUNTIME, 13, "GC/FinalizersStop", "Count:i " INSTANCE },
	{ DOTNET_RUNTIME, 14, "GC/FinalizersStart", INSTANCE },
	{ DOTNET_RUNTIME, 35, "GC/Triggered", "Reason:i " INSTANCE },
	{ DOTNET_RUNTIME, 50, "ThreadPoolWorkerThread/Start", WORKERS },
	{ DOTNET_RUNTIME, 51, "ThreadPoolWorkerThread/Stop", WORKERS },
	{ DOTNET_RUNTIME, 57, "ThreadPoolWorkerThread/Wait", WORKERS },
	{ DOTNET_RUNTIME, 80, "Exception/Start",
	  "ExceptionType:w ExceptionMessage:w ExceptionEIP:p ExceptionHRESULT:i ExceptionFlags:h " INSTANCE },
	{ DOTNET_RUNTIME, 81, "Contention/Start", "ContentionFlags:c " INSTANCE },
	{ DOTNET_RUNTIME, 91, "Contention/Stop", "ContentionFlags:c " INSTANCE " DurationNs:d" },
	{ DOTNET_RUNTIME, DOTNET_METHOD_LOAD, "Method/LoadVerbose", METHOD },
	{ DOTNET_RUNTIME, DOTNET_METHOD_UNLOAD, "Method/UnloadVerbose", METHOD },
	{ DOTNET_RUNTIME, 145, "Method/JittingStarted",
	  "MethodID:q ModuleID:q MethodToken:i MethodILSize:i MethodNamespace:w MethodName:w MethodSignature:w " INSTANCE },
	{ DOTNET_RUNTIME, DOTNET_MODULE_LOAD, "Loader/ModuleLoad", MODULE },
	{ DOTNET_RUNTIME, DOTNET_MODULE_UNLOAD, "Loader/ModuleUnload", MODULE },
	{ DOTNET_RUNTIME, 154, "Loader/AssemblyLoad", ASSEMBLY },
	{ DOTNET_RUNDOWN, DOTNET_METHOD_LOAD, "Method/DCStartVerbose", METHOD },
	{ DOTNET_RUNDOWN, DOTNET_METHOD_UNLOAD, "Method/DCStopVerbose", METHOD },
	{ DOTNET_RUNDOWN, DOTNET_MODULE_AT_START, "Loader/ModuleDCStart", MODULE },
	{ DOTNET_RUNDOWN, DOTNET_MODULE_AT_END, "Loader/ModuleDCStop", MODULE },
	{ DOTNET_RUNDOWN, 156, "Loader/AssemblyDCStop", ASSEMBLY },
};

const struct clew_event_schema *clew_dotnet_schema(const struct clew_event_type *type)
{
	for (size_t i = 0; i < CLEW_COUNT(schemas); i++) {
		if (schemas[i].id == type->id && strcmp(schemas[i].provider, type->provider) == 0)
			return &schemas[i];
	}
	return NULL;
}
