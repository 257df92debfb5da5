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
	Approval     = driver.Approval
	Attempt      = driver.Attempt
	Capabilities = driver.Capabilities
	Caveat       = driver.Caveat
	Checkup      = driver.Checkup
	Choices      = driver.Choices
	Chooser      = driver.Chooser
	Code         = driver.Code
	ContextUse   = driver.ContextUse
	Conversation = driver.Conversation
	Description  = driver.Description
	Error        = driver.Error
	Event        = driver.Event
	EventType    = driver.EventType
	Examiner     = driver.Examiner
	Failure      = driver.Failure
	FileChange   = driver.FileChange
	FileDiff     = driver.FileDiff
	Image        = driver.Image
	Installer    = driver.Installer
	MCPServer    = driver.MCPServer
	Message      = driver.Message
	ModelChoice  = driver.ModelChoice
	Outcome      = driver.Outcome
	Permission   = driver.Permission
	PlanStep     = driver.PlanStep
	Prober       = driver.Prober
	Provider     = driver.Provider
	Result       = driver.Result
	Session      = driver.Session
	Spec         = driver.Spec
	Steerer      = driver.Steerer
	StopReason   = driver.StopReason
	Tool         = driver.Tool
	ToolCall     = driver.ToolCall
	ToolFilter   = driver.ToolFilter
	ToolGroup    = driver.ToolGroup
	ToolResult   = driver.ToolResult
	Usage        = driver.Usage
	Worktree     = driver.Worktree
)

// What a child is asked to do.
type (
	ApprovalPolicy = task.ApprovalPolicy
	Mode           = task.Mode
	Receipt        = task.Receipt
	Request        = task.Request
	SendOptions    = task.SendOptions
)

// Backends and limits.
type (
	Backend        = plan.Backend
	ProviderStatus = registry.ProviderStatus
	Settings       = plan.Settings
)

// What a door allows.
type (
	Bounds = policy.Bounds
)

// What the store knows of children.
type (
	Child          = ledger.Child
	Detail         = ledger.Detail
	Mail           = ledger.Mail
	Question       = ledger.Question
	Scope          = ledger.Scope
	Share          = ledger.Share
	Span           = ledger.Span
	Spending       = ledger.Spending
	State          = ledger.State
	Update         = ledger.Update
	WaitOptions    = ledger.WaitOptions
	Waited         = ledger.Waited
	WaitingMessage = ledger.WaitingMessage
)

// Worktrees and pruning.
type (
	Applied      = workspace.Applied
	Changes      = workspace.Changes
	PruneOptions = prune.Options
	Pruned       = prune.Pruned
)

// Chats, and the tools of a child.
type (
	ChatChange   = owner.ChatChange
	ChatOptions  = owner.ChatOptions
	ChatSettings = owner.ChatSettings
	Reach        = owner.Reach
)

// The values of [ApprovalPolicy].
const (
	AskPerson = task.AskPerson
	DenyAll   = task.DenyAll
)

// The values of [Caveat].
const (
	CaveatEndings      = driver.CaveatEndings
	CaveatFailureClass = driver.CaveatFailureClass
	CaveatLogin        = driver.CaveatLogin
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
	EventResult     = driver.EventResult
	EventSession    = driver.EventSession
	EventStart      = driver.EventStart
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
	FailureTimeout   = driver.FailureTimeout
)

// The values of [Mode].
const (
	ChatMode    = task.ChatMode
	Continuable = task.Continuable
	OneShot     = task.OneShot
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

// Errorf returns an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error { return driver.Errorf(code, format, args...) }

// Failed returns the outcome of a turn that ended in an error.
func Failed(failure Failure, format string, args ...any) Outcome {
	return driver.Failed(failure, format, args...)
}

// DefaultSettings returns the limits that hold when none is configured.
func DefaultSettings() Settings { return plan.DefaultSettings() }
