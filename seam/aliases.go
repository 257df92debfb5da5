package seam

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/prune"
	"github.com/dsh-gateway/dsh-gateway/internal/core/registry"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Each type is declared in the package that does its job, and named here.

// The provider's contract, and what a turn yields. Package [driver] documents them.
type (
	// AgentCounts says what became of the agents that one turn of a workflow asked for.
	AgentCounts = driver.AgentCounts
	// An Approval is a child's request to go beyond its permission.
	Approval = driver.Approval
	// An Attempt is one provider's go at a first turn that fell back.
	Attempt = driver.Attempt
	// Capabilities lists what a provider really honours.
	Capabilities = driver.Capabilities
	// A Caveat names a promise that a provider cannot keep for its runtime, and that no request could be
	// refused for.
	Caveat = driver.Caveat
	// A Checkup is what starting a provider's runtime has shown.
	Checkup = driver.Checkup
	// Choices are the models that a runtime offers, and the ones in use.
	Choices = driver.Choices
	// A Chooser is a Session that knows which models a person could switch to.
	Chooser = driver.Chooser
	// A SlashCommand is something that a person can ask of a chat by its name.
	SlashCommand = driver.SlashCommand
	// A Code says why the seam refused a call.
	Code = driver.Code
	// ContextUse says how much of the model's window the conversation fills, in tokens.
	ContextUse = driver.ContextUse
	// A Conversation identifies a session in its runtime.
	Conversation = driver.Conversation
	// A Description is what a Provider says of itself.
	Description = driver.Description
	// An Error is a refusal.
	Error = driver.Error
	// An Event is one entry of a child's transcript.
	Event = driver.Event
	// An EventType says which fields of an Event are set.
	EventType = driver.EventType
	// An Examiner is a Provider that can say more of its runtime than that it starts.
	Examiner = driver.Examiner
	// A Failure classifies a turn that ended as Errored.
	Failure = driver.Failure
	// A FileChange is what a child did to one file.
	FileChange = driver.FileChange
	// A FileDiff is a change to one file.
	FileDiff = driver.FileDiff
	// A Handover says how much of a host's conversation a child was given, and who got to see it.
	Handover = driver.Handover
	// Included lists the ignored files that were copied into a worktree.
	Included = driver.Included
	// An Image is a PNG, JPEG, GIF or WebP picture.
	Image = driver.Image
	// An Installer is a Provider that can fetch its own runtime.
	Installer = driver.Installer
	// An MCPServer is a server whose tools a model is to get.
	MCPServer = driver.MCPServer
	// A Message is one input to a child.
	Message = driver.Message
	// A ModelChoice is one model, with the efforts that it takes.
	ModelChoice = driver.ModelChoice
	// An Outcome is how a turn ended.
	Outcome = driver.Outcome
	// A Permission bounds what a child may do.
	Permission = driver.Permission
	// A PlanStep is one line of an agent's plan.
	PlanStep = driver.PlanStep
	// A Prober is a Provider that must ask its runtime what it can do.
	Prober = driver.Prober
	// A Provider translates between the seam and one agent runtime.
	Provider = driver.Provider
	// A QuotaWindow is a span of time in which a login may use only so much.
	QuotaWindow = driver.QuotaWindow
	// A Result is the record of an ended turn.
	Result = driver.Result
	// A Session is one conversation with a live runtime.
	Session = driver.Session
	// A Spec is everything needed to open a session.
	Spec = driver.Spec
	// A Steerer is a Session that can add a message to the running turn.
	Steerer = driver.Steerer
	// A Step is one thing that a workflow's script has asked for.
	Step = driver.Step
	// A StopReason says how a turn ended.
	StopReason = driver.StopReason
	// A Tool is one of the gateway's tools for a model, bound to its caller.
	Tool = driver.Tool
	// A ToolCall describes a use of a tool by the child.
	ToolCall = driver.ToolCall
	// A ToolFilter takes tools away from a child, by group or by native name.
	ToolFilter = driver.ToolFilter
	// A ToolGroup is a portable name for the native tools that do one kind of work.
	ToolGroup = driver.ToolGroup
	// A ToolResult is what a Tool returns to the model.
	ToolResult = driver.ToolResult
	// Usage counts what a turn spent.
	Usage = driver.Usage
	// An Obstacle is a limit that a command met, to judge by its output.
	Obstacle = driver.Obstacle
	// A Verification is the last check of a turn by the request's verify command.
	Verification = driver.Verification
	// A Worktree is the copy of a checkout that a child works in.
	Worktree = driver.Worktree
)

// What a child is asked to do.
type (
	// An ApprovalPolicy says what becomes of a child's requests to go beyond its permission.
	ApprovalPolicy = task.ApprovalPolicy
	// A Mode says whether a child takes more than one message.
	Mode = task.Mode
	// A Receipt says that a message is on disk.
	Receipt = task.Receipt
	// A Request describes a child to start.
	Request = task.Request
	// SendOptions say how a message is delivered.
	SendOptions = task.SendOptions
)

// Backends and limits.
type (
	// A Backend is a Provider under a name, with its configuration.
	Backend = plan.Backend
	// A ProviderStatus describes a backend to its users.
	ProviderStatus = registry.ProviderStatus
	// A Project holds the defaults for the children that work in one checkout.
	Project = plan.Project
	// Settings are the limits and backends in force.
	Settings = plan.Settings
)

// Bounds are what a person lets an agent have done through one door.
type Bounds = policy.Bounds

// What the store knows of children.
type (
	// A Child is one row of a listing.
	Child = ledger.Child
	// A Detail is all that is known of one child.
	Detail = ledger.Detail
	// A Filter selects the children that Search returns.
	Filter = ledger.Filter
	// Mail is a report from a child, or the gateway's notice that it has settled.
	Mail = ledger.Mail
	// A Question is a request that waits for a person.
	Question = ledger.Question
	// A Quota is what a provider's runtime last said of one window of its rate limit.
	Quota = ledger.Quota
	// A Scope selects the children to list.
	Scope = ledger.Scope
	// A Share is one part of Spending.
	Share = ledger.Share
	// A Span is the time of one activation.
	Span = ledger.Span
	// Spending is what children have spent.
	Spending = ledger.Spending
	// A State is what a child is doing.
	State = ledger.State
	// An Update brings a list of children up to date.
	Update = ledger.Update
	// WaitOptions say when a wait ends.
	WaitOptions = ledger.WaitOptions
	// Waited is how things stood when a wait ended.
	Waited = ledger.Waited
	// A WaitingMessage is one that no turn has taken yet.
	WaitingMessage = ledger.WaitingMessage
)

// Worktrees and pruning.
type (
	// Applied is what Apply did.
	Applied = workspace.Applied
	// ApplyOptions say how much of a change to bring in, and where to.
	ApplyOptions = workspace.ApplyOptions
	// Changes are all that a child has changed in its worktree, committed or not.
	Changes = workspace.Changes
	// A FileStat counts the lines that a child has added to a file and deleted from it.
	FileStat = workspace.FileStat
	// PruneOptions say which trees to delete.
	PruneOptions = prune.Options
	// Pruned lists the ids of children.
	Pruned = prune.Pruned
)

// Chats, and the tools of a child.
type (
	// A ChatChange changes the settings that it names.
	ChatChange = owner.ChatChange
	// ChatOptions describe a chat.
	ChatOptions = owner.ChatOptions
	// ChatSettings are what a person may change between the turns of a chat.
	ChatSettings = owner.ChatSettings
	// Reach says whom a child may address, and so which tools are of use to it.
	Reach = owner.Reach
)

// The values of [ApprovalPolicy].
const (
	AskPerson = task.AskPerson
	DenyAll   = task.DenyAll
)

// The values of [Caveat].
const (
	CaveatApproval     = driver.CaveatApproval
	CaveatEndings      = driver.CaveatEndings
	CaveatFailureClass = driver.CaveatFailureClass
	CaveatLogin        = driver.CaveatLogin
	CaveatNetwork      = driver.CaveatNetwork
	CaveatPrompt       = driver.CaveatPrompt
	CaveatRepository   = driver.CaveatRepository
	CaveatUsage        = driver.CaveatUsage
)

// The values of [Code].
const (
	CodeActivationLimit       = driver.CodeActivationLimit
	CodeBudgetExceeded        = driver.CodeBudgetExceeded
	CodeConflict              = driver.CodeConflict
	CodeDepthExceeded         = driver.CodeDepthExceeded
	CodeDuplicateProvider     = driver.CodeDuplicateProvider
	CodeGatewayFailed         = driver.CodeGatewayFailed
	CodeInvalidRequest        = driver.CodeInvalidRequest
	CodeNoProvider            = driver.CodeNoProvider
	CodeNotFound              = driver.CodeNotFound
	CodeNotResumable          = driver.CodeNotResumable
	CodeStartFailed           = driver.CodeStartFailed
	CodeUnauthorized          = driver.CodeUnauthorized
	CodeUnsupportedCapability = driver.CodeUnsupportedCapability
	CodeUnsupportedSchema     = driver.CodeUnsupportedSchema
)

// The values of [EventType].
const (
	EventApproval   = driver.EventApproval
	EventEnd        = driver.EventEnd
	EventMessage    = driver.EventMessage
	EventNotice     = driver.EventNotice
	EventPlan       = driver.EventPlan
	EventProgress   = driver.EventProgress
	EventQuestion   = driver.EventQuestion
	EventQuota      = driver.EventQuota
	EventResult     = driver.EventResult
	EventSession    = driver.EventSession
	EventStart      = driver.EventStart
	EventStep       = driver.EventStep
	EventText       = driver.EventText
	EventThought    = driver.EventThought
	EventToolCall   = driver.EventToolCall
	EventToolResult = driver.EventToolResult
	EventUsage      = driver.EventUsage
)

// The values of [Failure].
const (
	FailureAuth      = driver.FailureAuth
	FailureContext   = driver.FailureContext
	FailureCrash     = driver.FailureCrash
	FailureEmpty     = driver.FailureEmpty
	FailureModel     = driver.FailureModel
	FailureProtocol  = driver.FailureProtocol
	FailureRateLimit = driver.FailureRateLimit
	FailureSchema    = driver.FailureSchema
	FailureScript    = driver.FailureScript
	FailureTimeout   = driver.FailureTimeout
	FailureVerify    = driver.FailureVerify
)

// The values of [Mode].
const (
	ChatMode    = task.ChatMode
	Continuable = task.Continuable
	OneShot     = task.OneShot
	Workflow    = task.Workflow
)

// The values of [Permission].
const (
	FullAccess      = driver.FullAccess
	ProviderManaged = driver.ProviderManaged
	ReadOnly        = driver.ReadOnly
	WorkspaceWrite  = driver.WorkspaceWrite
)

// The values of [Scope].
const (
	ScopeAll         = ledger.ScopeAll
	ScopeBelow       = ledger.ScopeBelow
	ScopeChildren    = ledger.ScopeChildren
	ScopeDescendants = ledger.ScopeDescendants
	ScopeWorkspace   = ledger.ScopeWorkspace
)

// The values of [State].
const (
	Running = ledger.Running
	Settled = ledger.Settled
	Waiting = ledger.Waiting
)

// The values of [StopReason].
const (
	Aborted   = driver.Aborted
	Completed = driver.Completed
	Errored   = driver.Errored
	MaxTokens = driver.MaxTokens
	Refusal   = driver.Refusal
)

// The values of [ToolGroup].
const (
	GroupEdit  = driver.GroupEdit
	GroupRead  = driver.GroupRead
	GroupShell = driver.GroupShell
	GroupWeb   = driver.GroupWeb
)

// Parent is the id by which a continuable child addresses its parent.
const Parent = ledger.Parent

// CodeOf returns the code of the *Error in err's chain, or "" if there is none.
func CodeOf(err error) Code { return driver.CodeOf(err) }

// Unreachable is the ID of an EventProgress which says that the child's machine cannot be reached.
const Unreachable = driver.Unreachable

// Errorf returns an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error { return driver.Errorf(code, format, args...) }

// Failed returns the outcome of a turn that ended in an error.
func Failed(failure Failure, format string, args ...any) Outcome {
	return driver.Failed(failure, format, args...)
}

// DefaultSettings returns the limits that hold when none is configured.
func DefaultSettings() Settings { return plan.DefaultSettings() }
