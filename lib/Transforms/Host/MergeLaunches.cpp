// Horizontal fusion: small kernels that are close to one another, and do not
// need each other, share a launch. Each takes a range of the workgroups.

#include "Analysis/Cost.h"
#include "Dialect/Fuse/Attributes.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::fuse::kernel {
#define GEN_PASS_DEF_MERGELAUNCHESPASS
#include "Transforms/KernelPasses.h.inc"

namespace {

/// A kernel of more workgroups runs for several times as long as a launch
/// takes.
constexpr int64_t mostWorkgroups = 1 << 13;
/// HIP's limit, with room for padding and the fault word.
constexpr size_t mostArgumentBytes = 960;
/// Bounds the time to compile the shared kernel.
constexpr size_t mostMembers = 16;

/// Enough for a reduction's waves to meet. All members would pay for more.
constexpr int64_t mostWorkgroupBytes = 1024;
/// How many launches one may overtake, and the results that it may then make
/// ahead of their time.
constexpr int mostOvertaken = 4;
constexpr double mostEarlyBytes = 1 << 20;

struct Member {
  LaunchOp launch;
  gpu::GPUFuncOp kernel;
};

gpu::GPUFuncOp kernelOf(LaunchOp launch, SymbolTable &symbols) {
  auto module =
      symbols.lookup<gpu::GPUModuleOp>(launch.getKernel().getRootReference());
  return *module.getOps<gpu::GPUFuncOp>().begin();
}

int64_t workgroupBytesOf(gpu::GPUFuncOp kernel) {
  int64_t bytes = 0;
  for (Value memory : kernel.getWorkgroupAttributions())
    bytes += static_cast<int64_t>(
        cast<ShapedType>(memory.getType()).getNumElements() *
        bytesOf(memory.getType()));
  return bytes;
}

/// A reduction that asks for resident workgroups, or a cluster, needs the
/// launch to itself.
bool isSmall(LaunchOp launch, gpu::GPUFuncOp kernel, Extents &extents) {
  int64_t bytes = workgroupBytesOf(kernel);
  return extents.estimate(extents.valueOf(launch.getGrid())) <=
             mostWorkgroups &&
         bytes <= mostWorkgroupBytes && !kernel.getKnownClusterSize() &&
         !(bytes && kernel->hasAttr(residentAttrName)) &&
         kernel->hasAttr(descriptionAttrName);
}

size_t argumentBytesOf(LaunchOp launch) {
  // One more gives the end of its range.
  return 8 * (launch.getArguments().size() + 1);
}

bool touches(LaunchOp launch, Value tensor) {
  return llvm::is_contained(launch.getArguments(), tensor);
}

bool overwritesInputOf(LaunchOp writer, LaunchOp other) {
  return llvm::any_of(writer.getWrites(), [&](int64_t number) {
    return touches(other, writer.getArguments()[number]);
  });
}

bool canJoin(ArrayRef<Member> batch, LaunchOp next) {
  size_t bytes = argumentBytesOf(next);
  for (Member member : batch) {
    bytes += argumentBytesOf(member.launch);
    if (member.launch.getThreads() != next.getThreads() ||
        overwritesInputOf(next, member.launch))
      return false;
  }
  return bytes <= mostArgumentBytes && batch.size() < mostMembers;
}

/// Builds the shared kernel in place of the last member's.
void merge(MutableArrayRef<Member> batch, SymbolTable &symbols) {
  Member last = batch.back();
  ImplicitLocOpBuilder host(last.launch.getLoc(), last.launch);
  ImplicitLocOpBuilder b(last.launch.getLoc(), last.kernel);
  auto shared = gpu::GPUFuncOp::create(b, "shared", b.getFunctionType({}, {}));
  Block &entry = shared.front();
  b.setInsertionPointToStart(&entry);
  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  Value begin = arith::ConstantIndexOp::create(b, 0);

  SmallVector<Value> arguments;
  SmallVector<DictionaryAttr> argumentAttrs;
  SmallVector<Attribute> memoryAttrs;
  SmallVector<int64_t> writes;
  SmallVector<Type> resultTypes;
  SmallVector<StringRef> descriptions;
  NamedAttrList faults;
  Value grid, faultWord;
  auto pass = [&](Value outer, Type type, DictionaryAttr attrs) {
    arguments.push_back(outer);
    argumentAttrs.push_back(attrs ? attrs : b.getDictionaryAttr({}));
    return entry.insertArgument(arguments.size() - 1, type, b.getLoc());
  };
  for (auto [launch, kernel] : batch) {
    IRMapping mapping;
    for (int64_t number : launch.getWrites())
      writes.push_back(arguments.size() + number);
    for (auto [outer, inside] :
         llvm::zip(launch.getArguments(), kernel.getArguments()))
      mapping.map(inside, pass(outer, inside.getType(),
                               kernel.getArgAttrDict(inside.getArgNumber())));
    if (!launch.getFaults().empty()) {
      Value own = kernel.getArgument(launch.getArguments().size());
      faultWord = faultWord ? faultWord
                            : entry.insertArgument(arguments.size(),
                                                   own.getType(), b.getLoc());
      mapping.map(own, faultWord);
    }
    for (auto [number, memory] :
         llvm::enumerate(kernel.getWorkgroupAttributions())) {
      mapping.map(memory, entry.addArgument(memory.getType(), b.getLoc()));
      ArrayAttr all = kernel.getWorkgroupAttribAttrsAttr();
      memoryAttrs.push_back(
          all && number < all.size() ? all[number] : b.getDictionaryAttr({}));
    }
    for (NamedAttribute fault : launch.getFaults())
      faults.set(fault.getName(), fault.getValue());
    host.setLoc(host.getFusedLoc({host.getLoc(), launch.getLoc()}));
    llvm::append_range(resultTypes, launch.getResultTypes());
    descriptions.push_back(
        kernel->getAttrOfType<StringAttr>(descriptionAttrName));

    grid = grid ? host.createOrFold<arith::AddIOp>(grid, launch.getGrid())
                : launch.getGrid();
    Value passed = pass(arith::IndexCastOp::create(host, b.getI64Type(), grid),
                        b.getI64Type(), {});
    Value end = arith::IndexCastOp::create(b, b.getIndexType(), passed);
    auto branch = scf::IfOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, block, end),
        /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    for (Operation &op : kernel.front().without_terminator())
      if (isa<gpu::BlockIdOp>(op))
        mapping.map(op.getResult(0), arith::SubIOp::create(b, block, begin));
      else
        b.clone(op, mapping);
    b.setInsertionPointToStart(branch.elseBlock());
    begin = end;
  }
  b.setInsertionPointToEnd(&entry);
  gpu::ReturnOp::create(b);

  shared->setAttrs(last.kernel->getAttrDictionary());
  shared.setFunctionType(b.getFunctionType(
      TypeRange(entry.getArguments()).drop_back(memoryAttrs.size()), {}));
  argumentAttrs.resize(entry.getNumArguments() - memoryAttrs.size(),
                       b.getDictionaryAttr({}));
  shared.setAllArgAttrs(argumentAttrs);
  if (!memoryAttrs.empty()) {
    shared->setAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
                    b.getI64IntegerAttr(std::ssize(memoryAttrs)));
    shared.setWorkgroupAttribAttrsAttr(b.getArrayAttr(memoryAttrs));
  }
  shared->removeAttr(residentAttrName);
  llvm::sort(descriptions);
  descriptions.erase(llvm::unique(descriptions), descriptions.end());
  shared->setAttr(descriptionAttrName,
                  b.getStringAttr(Twine(batch.size()) +
                                  " kernels side by side: " +
                                  llvm::join(descriptions, " | ")));
  ValueRange results =
      LaunchOp::create(host, resultTypes, last.launch.getKernel(), grid,
                       last.launch.getThreads(), arguments, writes,
                       faults.getDictionary(b.getContext()))
          .getResults();
  for (auto [launch, kernel] : batch) {
    launch.replaceAllUsesWith(results.take_front(launch.getNumResults()));
    results = results.drop_front(launch.getNumResults());
    launch.erase();
    if (kernel == last.kernel)
      kernel.erase();
    else
      symbols.erase(kernel->getParentOp());
  }
}

/// Moves `launch`, and what only prepares it, up behind an earlier launch that
/// it could join. So the projections of one vector meet, though each is
/// followed by its own maps.
void moveToSibling(LaunchOp launch, SymbolTable &symbols, Extents &extents) {
  double bytes = 0;
  for (int64_t number : launch.getWrites()) {
    Value output = launch.getArguments()[number];
    if (!output.getDefiningOp<tensor::EmptyOp>())
      return;
    bytes += bytesOf(output, extents);
  }
  if (bytes > mostEarlyBytes ||
      !isSmall(launch, kernelOf(launch, symbols), extents))
    return;
  SmallVector<Operation *> moved = {launch};
  int overtaken = 0;
  for (Operation *op = launch->getPrevNode(); op && overtaken <= mostOvertaken;
       op = op->getPrevNode()) {
    bool isNeeded = llvm::any_of(op->getUsers(), [&](Operation *user) {
      return llvm::is_contained(moved, user);
    });
    auto other = dyn_cast<LaunchOp>(op);
    if (other ? isNeeded : !isPure(op) || op->getNumRegions())
      return;
    if (isNeeded)
      moved.push_back(op);
    if (!other)
      continue;
    if (other.getThreads() == launch.getThreads() &&
        isSmall(other, kernelOf(other, symbols), extents)) {
      if (overtaken)
        for (Operation *own : moved)
          own->moveAfter(other);
      return;
    }
    ++overtaken;
  }
}

void mergeIn(Block &block, SymbolTable &symbols) {
  Extents extents;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    extents.visit(&op);
    if (auto launch = dyn_cast<LaunchOp>(op))
      moveToSibling(launch, symbols, extents);
  }
  std::vector<SmallVector<Member>> batches(1);
  DenseSet<Operation *> pending;
  auto close = [&] {
    batches.emplace_back();
    pending.clear();
  };
  for (Operation &op : block) {
    if (op.getNumRegions() ||
        llvm::any_of(op.getOperands(), [&](Value operand) {
          return pending.contains(operand.getDefiningOp());
        }))
      close();
    auto launch = dyn_cast<LaunchOp>(op);
    if (!launch)
      continue;
    gpu::GPUFuncOp kernel = kernelOf(launch, symbols);
    bool mayShare = isSmall(launch, kernel, extents);
    if (!mayShare || !canJoin(batches.back(), launch))
      close();
    if (mayShare) {
      batches.back().push_back({launch, kernel});
      pending.insert(launch);
    }
  }
  for (SmallVector<Member> &batch : batches)
    if (batch.size() > 1)
      merge(batch, symbols);
}

} // namespace

static void mergeLaunches(ModuleOp module) {
  SymbolTable symbols(module);
  SmallVector<Block *> blocks;
  for (Operation &function : *module.getBody())
    if (function.hasAttr(tracesAttrName) && !function.hasAttr(isolatedAttrName))
      function.walk([&](Block *block) { blocks.push_back(block); });
  for (Block *block : blocks)
    mergeIn(*block, symbols);
}

namespace {
struct MergeLaunchesPass final
    : impl::MergeLaunchesPassBase<MergeLaunchesPass> {
  using Base::Base;
  void runOnOperation() override { mergeLaunches(getOperation()); }
};
} // namespace

} // namespace mlir::fuse::kernel
